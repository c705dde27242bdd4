"""A workflow's job, as the service sends it to a runner."""

import base64
import json
import re
import time
from uuid import uuid4

from tests.support.github import TOKEN


def job_message(name, job, contexts, service_url):
    variables = {
        "system.github.launch_endpoint": service_url,
        "system.github.results_endpoint": service_url,
        "system.github.job": name,
        "DistributedTask.NewActionMetadata": "true",
        "DistributedTask.EnableCompositeActions": "true",
    }
    access = {"scheme": "OAuth", "parameters": {"AccessToken": _unsigned_token()}}
    endpoint = {"name": "SystemVssConnection", "url": service_url, "authorization": access}
    return {
        "messageType": "RunnerJobRequest",
        "plan": {"planId": str(uuid4()), "version": 12, "planType": "actions"},
        "timeline": {"id": str(uuid4())},
        "jobId": str(uuid4()),
        "jobName": name,
        "jobDisplayName": name,
        "requestId": 1,
        "workspace": {},
        "fileTable": ["workflow.yml"],
        "steps": [_step(step, index) for index, step in enumerate(job["steps"])],
        "jobOutputs": _template(job["outputs"]) if "outputs" in job else None,
        "variables": {
            **{key: {"value": value} for key, value in variables.items()},
            "system.github.token": {"value": TOKEN, "isSecret": True},
        },
        "resources": {"endpoints": [endpoint]},
        "contextData": {key: _context(value) for key, value in contexts.items()},
    }


def _step(step, index):
    name, version = step["uses"].split("@")
    condition = step.get("if", "true")
    return {
        "type": "action",
        "id": str(uuid4()),
        "name": step.get("id", f"__step{index}"),
        "contextName": step.get("id", f"__step{index}"),
        "condition": condition if "always()" in condition else f"success() && ({condition})",
        "continueOnError": {"type": 5, "bool": step.get("continue-on-error", False)},
        "inputs": _template(step.get("with", {})),
        "reference": {
            "type": "repository",
            "repositoryType": "GitHub",
            "name": name,
            "ref": version,
        },
    }


def _template(value):
    if isinstance(value, dict):
        pairs = [{"Key": _template(key), "Value": _template(each)} for key, each in value.items()]
        return {"type": 2, "map": pairs}
    text = str(value).lower() if isinstance(value, bool) else str(value)
    parts = re.split(r"\$\{\{\s*(.*?)\s*\}\}", text)
    if not parts[1:]:
        return {"type": 0, "lit": text}
    pattern = "".join(f"{{{i // 2}}}" if i % 2 else part for i, part in enumerate(parts))
    return {"type": 3, "expr": f"format('{pattern}', {', '.join(parts[1::2])})"}


def _context(value):
    if isinstance(value, dict):
        return {"t": 2, "d": [{"k": key, "v": _context(each)} for key, each in value.items()]}
    if isinstance(value, list):
        return {"t": 1, "a": list(map(_context, value))}
    return value


def _unsigned_token():
    parts = {"alg": "none", "typ": "JWT"}, {"exp": int(time.time()) + 3600}
    encoded = (base64.urlsafe_b64encode(json.dumps(part).encode()).rstrip(b"=") for part in parts)
    return b".".join([*encoded, b""]).decode()
