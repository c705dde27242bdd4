"""Holding the loopback GitHub, and what is sent to it, against GitHub's OpenAPI description."""

import json
from functools import cache

from jsonschema import Draft4Validator

from tests.support.project import ROOT


def _with_null(schema):
    """OpenAPI 3.0's `nullable`, as JSON Schema says it."""
    if schema.get("nullable") is True:
        del schema["nullable"]
        return {"anyOf": [schema, {"type": "null"}]}
    return schema


class Description:
    def __init__(self, document):
        self._document = document

    def violations(self, template, request, status, reply):
        if template == "/graphql":  # the description is of the REST API alone
            return []
        operation = self._document["paths"][template][request.method.lower()]
        found = []
        if request.body is not None:
            found += self._check(operation["requestBody"], request.body)
        known = {self._resolve(each)["name"] for each in operation.get("parameters", ())}
        found += [f"no parameter {name}" for name in request.query.keys() - known]
        if str(status) not in operation["responses"]:
            found.append(f"no status {status}")
        elif reply is not None:
            found += self._check(operation["responses"][str(status)], reply)
        return [f"{request.method} {request.path}: {each}" for each in found]

    def _resolve(self, node):
        if "$ref" not in node:
            return node
        _, _, kind, name = node["$ref"].split("/")
        return self._document["components"][kind][name]

    def _check(self, message, value):
        schema = self._resolve(message)["content"]["application/json"]["schema"]
        validator = Draft4Validator({**schema, "components": self._document["components"]})
        return [f"{e.json_path}: {e.message[-200:]}" for e in validator.iter_errors(value)]


@cache
def github_description():
    """scripts/install-tools.sh fetches it."""
    text = (ROOT / ".tools/github-api.json").read_bytes()
    return Description(json.loads(text, object_hook=_with_null))
