"""Reading a config, with the files that it includes."""

from pathlib import Path

from pydantic import ValidationError

from bot.config.document import MAX_BYTES, Allowance, Document
from bot.config.include import FileTree, FolderFiles, included_documents, merged
from bot.config.root import Config
from bot.errors import InputError


def load_config(path: Path) -> Config:
    try:
        with path.open("rb") as file:
            return parse_config(file.read(MAX_BYTES + 1), str(path), FolderFiles.around(path))
    except FileNotFoundError:
        raise InputError(f"{path}: no such file; `benchbot init` writes one") from None
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None


def parse_config(data: bytes, source: str, files: FileTree | None = None) -> Config:
    """`source` names the data in errors. `files` are those of its repository."""
    left = Allowance()
    main = Document.read(data, source, left)
    included = included_documents(main, files, left)
    try:
        return Config.model_validate(merged(main, included) if included else main.content)
    except ValidationError as invalid:
        # Each included file is valid by itself, but may name a runner that does not exist.
        place = invalid.errors()[0].get("ctx", {}).get("within", ())
        owners = (
            each
            for each in included
            if place[:1] == ("suites",) and place[1] in map(str, each.value("suites") or ())
        )
        raise next(owners, main).explain(invalid) from None
