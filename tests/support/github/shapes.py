"""GitHub's objects, with every field that its OpenAPI description requires."""

WHEN = "2026-01-01T00:00:00Z"

_USER_LINKS = """avatar events followers following gists html organizations received_events repos
starred subscriptions"""
_REPOSITORY_LINKS = """archive assignees blobs branches clone collaborators comments commits compare
contents contributors deployments downloads events forks git git_commits git_refs git_tags hooks
html issue_comment issue_events issues keys labels languages merges milestones notifications pulls
releases ssh stargazers statuses subscribers subscription svn tags teams trees"""
_REPOSITORY_COUNTS = """forks forks_count open_issues open_issues_count size stargazers_count
watchers watchers_count"""
_REPOSITORY_FLAGS = """archived disabled has_discussions has_downloads has_issues has_pages
has_projects has_wiki private"""


def _links(url, names):
    return {"url": url} | {f"{name}_url": f"{url}/{name}" for name in names.split()}


def _identified(number):
    return {"id": number, "node_id": f"node-{number}"}


def _home(hub):
    return f"{hub.api_url}/repos/acme/demo"


def user(hub, login):
    return {
        **_identified(sum(login.encode())),
        **_links(f"{hub.api_url}/users/{login}", _USER_LINKS),
        "login": login,
        "type": "Bot" if login.endswith("[bot]") else "User",
        "gravatar_id": "",
        "site_admin": False,
    }


def repository(hub, owner="acme"):
    return {
        **_identified(sum(owner.encode())),
        **_links(f"{hub.api_url}/repos/{owner}/demo", _REPOSITORY_LINKS),
        **dict.fromkeys(_REPOSITORY_COUNTS.split(), 0),
        **dict.fromkeys(_REPOSITORY_FLAGS.split(), False),
        **dict.fromkeys(("description", "homepage", "language", "license", "mirror_url")),
        **dict.fromkeys(("created_at", "pushed_at", "updated_at"), WHEN),
        "name": "demo",
        "full_name": f"{owner}/demo",
        "owner": user(hub, owner),
        "fork": owner != "acme",
        "default_branch": "main",
    }


def _branch(hub, owner, ref, sha):
    repo = repository(hub, owner)
    return {"label": f"{owner}:{ref}", "ref": ref, "sha": sha, "repo": repo, "user": repo["owner"]}


def label(hub, name):
    url = f"{_home(hub)}/labels/1"
    fixed = {"url": url, "description": "", "color": "ededed", "default": False}
    return _identified(1) | fixed | {"name": name, "archived_at": None, "archived_by": None}


def pull(hub, pull):
    url = f"{_home(hub)}/pulls/{pull.number}"
    related = "comments commits html issue review_comment review_comments statuses"
    return {
        **_identified(pull.number),
        **_links(url, f"{related} diff patch"),
        **dict.fromkeys(("additions", "deletions", "comments", "review_comments"), 0),
        **dict.fromkeys(("assignee", "auto_merge", "closed_at", "merged_by")),
        **dict.fromkeys(("merged", "maintainer_can_modify"), False),
        "created_at": WHEN,
        "updated_at": pull.updated_at,
        "locked": pull.locked,
        "draft": pull.draft,
        "_links": {name: {"href": url} for name in (*related.split(), "self")},
        "number": pull.number,
        "state": pull.state,
        "title": "A change",
        "body": pull.body,
        "labels": [label(hub, name) for name in pull.labels],
        "milestone": None,
        "user": user(hub, "author"),
        "author_association": "CONTRIBUTOR",
        "head": _branch(hub, "stranger" if pull.fork else "acme", pull.branch, pull.head),
        "base": _branch(hub, "acme", pull.base, hub.git("rev-parse", pull.base)),
        "commits": 1,
        "changed_files": 1,
        "mergeable": pull.merge is not None,
        "mergeable_state": "clean" if pull.merge else "dirty",
        "merge_commit_sha": pull.merge,
        "merged_at": WHEN if pull.landed else None,
    }


def issue(hub, issue):
    return {
        **_identified(issue.number),
        **_links(f"{_home(hub)}/issues/{issue.number}", "comments events html labels repository"),
        **dict.fromkeys(("assignee", "closed_at", "milestone")),
        **dict.fromkeys(("created_at", "updated_at"), WHEN),
        **vars(issue),
        "user": user(hub, issue.user),
        "comments": 0,
        "labels": [],
        "locked": False,
    }


def comment(hub, comment):
    return {
        **_identified(comment.id),
        **_links(f"{_home(hub)}/issues/comments/{comment.id}", "html issue"),
        **dict.fromkeys(("created_at", "updated_at"), comment.created_at),
        "user": user(hub, comment.user),
        # Anyone in the organization is a member, whatever their access.
        "author_association": "MEMBER",
        "body": comment.body,
    }


def reaction(hub, content):
    by = user(hub, hub.identity)
    return _identified(hub.next_id()) | {"user": by, "content": content, "created_at": WHEN}


def status(hub, status):
    return {
        **_identified(status["id"]),
        **_links(f"{_home(hub)}/statuses/{status['sha']}", "avatar"),
        **dict.fromkeys(("created_at", "updated_at"), status.get("created_at", WHEN)),
        **{key: status.get(key) for key in ("state", "context", "description", "target_url")},
    }


def commit(hub, sha):
    url = f"{_home(hub)}/commits/{sha}"
    tree, *parents = hub.git("show", "--no-patch", "--format=%T %P", sha).split()
    return {
        **_links(url, "comments html"),
        "sha": sha,
        "node_id": sha,
        "author": user(hub, "pusher"),
        "committer": None,
        "parents": [{"sha": parent, "url": url} for parent in parents],
        "commit": {
            "url": url,
            "author": None,
            "committer": None,
            "message": "Change",
            "comment_count": 0,
            "tree": {"sha": tree, "url": url},
        },
    }


def comparison(hub, base, merge_base):
    url = f"{_home(hub)}/compare"
    return {
        **_links(url, "diff html patch permalink"),
        **dict.fromkeys(("ahead_by", "behind_by", "total_commits"), 0),
        "status": "diverged",
        "base_commit": commit(hub, base),
        "merge_base_commit": commit(hub, merge_base),
        "commits": [],
    }


def changed_file(hub, kind, *names):
    states = {"A": "added", "D": "removed", "R": "renamed"}
    return {
        **{f"{name}_url": _home(hub) for name in ("blob", "contents", "raw")},
        **dict.fromkeys(("additions", "deletions", "changes"), 0),
        **({"previous_filename": names[0]} if len(names) > 1 else {}),
        "sha": "0" * 40,
        "filename": names[-1],
        "status": states.get(kind[0], "modified"),
    }


def content(hub, path, kind, sha):
    url = f"{_home(hub)}/contents/{path}"
    return {
        **_links(url, "download git html"),
        "_links": dict.fromkeys(("git", "html", "self"), url),
        "type": {"blob": "file", "tree": "dir"}[kind],
        "name": path.rpartition("/")[2],
        "path": path,
        "sha": sha,
        "size": 0,
    }
