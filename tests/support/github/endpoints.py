"""The REST endpoints, under the paths that GitHub's OpenAPI description gives them."""

import base64
import re
import subprocess
from dataclasses import dataclass, field
from urllib.parse import unquote, urlencode

from tests.support.github import shapes
from tests.support.github.hub import Issue

REPO = "/repos/{owner}/{repo}"
NOT_FOUND = 404, {"message": "Not Found"}
_ROUTES = []


@dataclass
class Request:
    method: str
    #: Without GitHub Enterprise's prefix.
    path: str
    query: dict
    body: dict | None
    #: From the User-Agent.
    stage: str
    #: Headers for the reply.
    headers: dict = field(default_factory=dict)


def route(method, template):
    pattern = re.sub(r"\{(path|basehead)\}", "(.+)", template.replace(REPO, "/repos/acme/demo"))
    pattern = re.compile(re.sub(r"\{\w+\}", "([^/]+)", pattern))
    return lambda handler: _ROUTES.append((method, template, pattern, handler))


def answer(hub, request):
    """The path's template, the status and the reply. The template is None for an unknown path."""
    for method, template, pattern, handler in _ROUTES:
        if method == request.method and (match := pattern.fullmatch(request.path)):
            return template, *handler(hub, request, *map(unquote, match.groups()))
    return None, *NOT_FOUND


def _page(hub, request, items):
    size, page = min(int(request.query.get("per_page", 30)), 100), int(request.query.get("page", 1))
    if page * size < len(items):
        query = urlencode(request.query | {"per_page": size, "page": page + 1})
        following = f"{hub.api_url}{request.path}?{query}"
        request.headers["Link"] = f'<{following}>; rel="next"'
    return items[(page - 1) * size : page * size]


def _invalid(message):
    return 422, {"message": message, "documentation_url": ""}


@route("GET", "/user")
def _user(hub, request):
    if hub.identity.endswith("[bot]"):
        return 403, {"message": "Resource not accessible by integration"}
    return 200, shapes.user(hub, hub.identity)


@route("POST", "/graphql")
def _viewer(hub, request):
    return 200, {"data": {"viewer": {"login": hub.identity}}}


@route("GET", REPO)
def _repository(hub, request):
    return 200, shapes.repository(hub) | {"network_count": 0, "subscribers_count": 0}


@route("GET", REPO + "/collaborators/{username}/permission")
def _permission(hub, request, login):
    if (role := hub.permissions.get(login, "read")) is None:
        return NOT_FOUND
    return 200, {"permission": role, "role_name": role, "user": None}


@route("GET", REPO + "/pulls/{pull_number}")
def _pull(hub, request, number):
    pull = hub.shown(int(number))
    return (200, shapes.pull(hub, pull)) if pull else NOT_FOUND


@route("GET", REPO + "/pulls")
def _pulls(hub, request):
    pulls = [shapes.pull(hub, hub.shown(number)) for number in hub.pulls]
    query = request.query
    found = [
        each
        for each in sorted(pulls, key=lambda each: each["updated_at"], reverse=True)
        if each["state"] == query["state"]
        and query.get("head") in (None, each["head"]["label"])
        and query.get("base") in (None, each["base"]["ref"])
    ]
    return 200, _page(hub, request, found)


@route("POST", REPO + "/actions/runs/{run_id}/cancel")
def _cancel(hub, request, run):
    hub.cancelled.append(int(run))
    return 202, {}


@route("GET", REPO + "/pulls/{pull_number}/files")
def _files(hub, request, number):
    pull = hub.shown(int(number))
    lines = hub.git("diff", "--name-status", "-M", f"{pull.base}...{pull.head}").splitlines()
    return 200, [shapes.changed_file(hub, *ln.split("\t")) for ln in _page(hub, request, lines)]


@route("GET", REPO + "/compare/{basehead}")
def _compare(hub, request, span):
    base, head = span.split("...")
    merge_base = hub.git("merge-base", base, head)
    if not merge_base:
        return NOT_FOUND
    return 200, shapes.comparison(hub, hub.git("rev-parse", base), merge_base)


@route("GET", REPO + "/commits/{ref}")
def _commit(hub, request, ref):
    sha = hub.git("rev-parse", "--verify", f"{ref}^{{commit}}")
    return (200, shapes.commit(hub, sha)) if sha else _invalid("No commit found")


@route("GET", REPO + "/commits/{commit_sha}/pulls")
def _pulls_of_commit(hub, request, sha):
    shown = map(hub.shown, hub.pulls)
    pulls = [p for p in shown if sha in p.landed or (sha == p.head and not p.fork)]
    return 200, [shapes.pull(hub, each) for each in _page(hub, request, pulls)]


@route("GET", REPO + "/issues")
def _issues(hub, request):
    state, creator = request.query.get("state", "open"), request.query.get("creator")
    found = [i for i in hub.issues[::-1] if state in ("all", i.state) and creator in (None, i.user)]
    return 200, [shapes.issue(hub, each) for each in _page(hub, request, found)]


@route("POST", REPO + "/issues")
def _open_issue(hub, request):
    if len(request.body["body"]) > 65_536 or len(request.body["title"]) > 256:
        return _invalid("The title or the body is too long")
    hub.issues.append(Issue(hub.next_id(), hub.identity, **request.body))
    return 201, shapes.issue(hub, hub.issues[-1])


@route("PATCH", REPO + "/issues/{issue_number}")
def _edit_issue(hub, request, number):
    issue = next(each for each in hub.issues if each.number == int(number))
    issue.state = request.body["state"]
    return 200, shapes.issue(hub, issue)


@route("GET", REPO + "/contents/{path}")
def _contents(hub, request, path):
    ref = request.query.get("ref", "main")
    if not (entry := hub.git("ls-tree", ref, "--", path)):
        return NOT_FOUND
    _, kind, sha, _ = entry.split(maxsplit=3)
    if kind == "tree":
        entries = (line.split(maxsplit=3) for line in hub.git("ls-tree", sha).splitlines())
        return 200, [shapes.content(hub, f"{path}/{name}", k, s) for _, k, s, name in entries]
    data = subprocess.check_output(["git", "-C", hub.bare, "cat-file", "blob", sha])
    encoded = {"encoding": "base64", "content": base64.encodebytes(data).decode()}
    return 200, shapes.content(hub, path, kind, sha) | encoded


@route("GET", REPO + "/issues/{issue_number}/comments")
def _comments(hub, request, number):
    comments = [each for each in hub.comments if each.number == int(number)]
    return 200, [shapes.comment(hub, each) for each in _page(hub, request, comments)]


@route("POST", REPO + "/issues/{issue_number}/comments")
def _add_comment(hub, request, number):
    if int(number) in hub.pulls and hub.pulls[int(number)].locked:
        return 403, {"message": "Unable to create comment because issue is locked."}
    if len(request.body["body"]) > 65_536:
        return _invalid("Body is too long")
    return 201, shapes.comment(
        hub, hub.add_comment(int(number), hub.identity, request.body["body"])
    )


@route("PATCH", REPO + "/issues/comments/{comment_id}")
def _edit_comment(hub, request, number):
    if len(request.body["body"]) > 65_536:
        return _invalid("Body is too long")
    for comment in hub.comments:
        if comment.id == int(number):
            comment.body = request.body["body"]
            return 200, shapes.comment(hub, comment)
    return NOT_FOUND


@route("DELETE", REPO + "/issues/comments/{comment_id}")
def _delete_comment(hub, request, number):
    hub.comments[:] = [each for each in hub.comments if each.id != int(number)]
    return 204, None


@route("POST", REPO + "/issues/comments/{comment_id}/reactions")
def _react(hub, request, number):
    hub.reactions.append((int(number), request.body["content"]))
    return 201, shapes.reaction(hub, request.body["content"])


@route("POST", REPO + "/statuses/{sha}")
def _set_status(hub, request, sha):
    description = request.body.get("description") or ""
    if len(description) > 140 or max(description, default="") > "\uffff":
        return _invalid("The description is too long, or has a four-byte character")
    hub.status_log.append(
        {**request.body, "sha": sha, "id": hub.next_id(), "created_at": hub.now()}
    )
    return 201, shapes.status(hub, hub.status_log[-1]) | {"creator": shapes.user(hub, hub.identity)}


@route("GET", REPO + "/commits/{ref}/statuses")
def _status_log(hub, request, sha):
    log = [each for each in reversed(hub.status_log) if each["sha"] == sha]
    creator = {"creator": shapes.user(hub, hub.identity)}
    return 200, [shapes.status(hub, each) | creator for each in _page(hub, request, log)]


@route("GET", REPO + "/commits/{ref}/status")
def _combined_status(hub, request, sha):
    latest = list(hub.statuses(sha).values())
    states = {each["state"].replace("error", "failure") for each in latest} or {"pending"}
    return 200, {
        "state": min(states),
        "sha": sha,
        "total_count": len(latest),
        "statuses": [shapes.status(hub, each) for each in _page(hub, request, latest)],
        "repository": shapes.repository(hub),
        "commit_url": f"{hub.api_url}/repos/acme/demo/commits/{sha}",
        "url": f"{hub.api_url}{request.path}",
    }
