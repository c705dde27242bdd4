"""The web address of a repository, which commits link to."""

import re

# A user and a token before the host are left behind: the address is published.
_WEB = re.compile(r"(https?)://(?:[^/]*@)?([\w.:-]+/[\w.~/-]+?)(?:\.git)?/?")
_SSH = re.compile(r"(?:ssh://)?[\w.-]+@([\w.-]+)(?::\d+/|[:/])([\w.~/-]+?)(?:\.git)?/?")


def web_address(remote: str) -> str | None:
    if match := _WEB.fullmatch(remote):
        return f"{match[1]}://{match[2]}"
    if match := _SSH.fullmatch(remote):
        return f"https://{match[1]}/{match[2]}"
    return None
