"""What the loopback GitHub knows, and what its users can do there."""

import subprocess
import time
from dataclasses import dataclass, field
from itertools import count
from typing import NamedTuple

from tests.support.github import shapes

REPOSITORY = "acme/demo"
TOKEN = "loopback-token"
BOT = "github-actions[bot]"


class Event(NamedTuple):
    name: str
    payload: dict
    #: GITHUB_SHA.
    sha: str
    #: The token of a fork's `pull_request` run cannot write.
    read_only: bool = False


@dataclass
class Pull:
    number: int
    branch: str
    head: str = ""
    body: str | None = None
    labels: list[str] = field(default_factory=list)
    fork: bool = False
    state: str = "open"
    base: str = "main"
    #: None if it has conflicts.
    merge: str | None = None
    #: The commits that merging it put on its base.
    landed: list[str] = field(default_factory=list)
    draft: bool = False
    locked: bool = False
    updated_at: str = shapes.WHEN


@dataclass
class Comment:
    id: int
    number: int
    user: str
    body: str
    created_at: str


@dataclass
class Issue:
    number: int
    user: str
    title: str
    body: str
    state: str = "open"


class Hub:
    def __init__(self, project, folder):
        """`project` is the working copy that branches are pushed from."""
        self.project = project
        self.folder = folder
        self.bare = folder / f"{REPOSITORY}.git"
        self.server_url = self.api_url = ""
        #: Whom the token writes as.
        self.identity = BOT
        self.permissions = {"maintainer": "write", "owner": "admin"}
        self.read_only = False
        self.pulls = {}
        self.issues = []
        self.comments = []
        self.reactions = []
        #: Every status ever set, oldest first.
        self.status_log = []
        self.requests = []
        self.faults = []
        #: The workflow runs that the API was asked to cancel.
        self.cancelled = []
        #: By number, the earlier state of a pull request that the API still shows.
        self.lagging = {}
        self._ids, self._clock = count(1000), count()
        self.bare.mkdir(parents=True)
        self.git("init", "--quiet", "--bare", "--initial-branch=main")
        self.git("config", "uploadpack.allowAnySHA1InWant", "true")
        self.git("config", "uploadpack.allowFilter", "true")
        self.git("config", "http.receivepack", "true")

    def git(self, *args):
        """What git printed, or None if it failed."""
        done = subprocess.run(["git", "-C", self.bare, *args], capture_output=True, text=True)
        return None if done.returncode else done.stdout.strip()

    def next_id(self):
        return next(self._ids)

    def now(self):
        """GitHub's clock, on which no two things happen in one second."""
        return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(1_790_000_000 + next(self._clock)))

    def push(self, branch="main"):
        self.project.git("push", "--quiet", "--force", self.bare, branch)

    def commit_to_main(self, files=None, config=None):
        sha = self.project.commit(files, config)
        self.push()
        return sha

    def open_pull(self, files=None, config=None, **fields):
        number = len(self.pulls) + 1
        pull = self.pulls[number] = Pull(number, f"change-{number}", **fields)
        self.project.git("branch", pull.branch, pull.base)
        self.push_to(pull, files, config)
        return pull

    def push_to(self, pull, files=None, config=None, *, force=False):
        """Add a commit; with `force`, in place of the last one."""
        self.project.git("switch", "--quiet", pull.branch)
        if force:
            self.project.git("reset", "--quiet", "--hard", "HEAD~1")
        pull.head = self.project.commit(files, config, message=f"Change {self.next_id()}")
        self.project.git("switch", "--quiet", "main")
        self.push(f"{pull.branch}:refs/pull/{pull.number}/head")
        self.remake_merge(pull)
        return pull.head

    def open_twin(self, pull, **fields):
        """Another pull request from the same branch."""
        number = len(self.pulls) + 1
        self.pulls[number] = Pull(number, pull.branch, pull.head, fork=pull.fork, **fields)
        return self.pulls[number]

    def branch(self, name, files=None, config=None, start="main"):
        self.project.git("switch", "--quiet", "--create", name, start)
        sha = self.project.commit(files, config) if files or config else None
        self.project.git("switch", "--quiet", "main")
        self.push(name)
        return sha

    def shown(self, number):
        return self.lagging.get(number) or self.pulls.get(number)

    def remake_merge(self, pull):
        tree = self.git("merge-tree", "--write-tree", pull.base, pull.head)
        pull.merge = tree and self.git(
            "commit-tree", tree, "-p", pull.base, "-p", pull.head, "-mMerge"
        )
        if pull.merge:
            self.git("update-ref", f"refs/pull/{pull.number}/merge", pull.merge)

    def merge(self, pull, method="squash"):
        """With one of GitHub's three buttons. Returns main's new tip."""
        git, before = self.project.git, self.git("rev-parse", "main")
        if method == "rebase":
            git("cherry-pick", "-x", f"main..{pull.head}")
        else:
            git("merge", "--no-commit", "--squash" if method == "squash" else "--no-ff", pull.head)
            git("commit", "--quiet", "--message", f"Merge #{pull.number}")
        self.push()
        pull.state, pull.landed = "closed", git("rev-list", f"{before}..main").split()
        return pull.landed[0]

    def add_comment(self, number, user, body):
        self.comments.append(Comment(self.next_id(), number, user, body, self.now()))
        return self.comments[-1]

    def said(self, pull):
        """The bot's comments."""
        mine = (c for c in self.comments if c.user == self.identity and c.number == pull.number)
        return [comment.body for comment in mine]

    def statuses(self, sha):
        """The latest status of each context."""
        return {each["context"]: each for each in self.status_log if each["sha"] == sha}

    def states(self, sha):
        return {context: each["state"] for context, each in self.statuses(sha).items()}

    def comment(self, pull, body, user="maintainer", action="created"):
        """Someone comments. `pull` may be the number of a plain issue."""
        number = getattr(pull, "number", pull)
        issue = {"number": number}
        if number in self.pulls:
            issue["pull_request"] = {"url": f"{self.api_url}/repos/{REPOSITORY}/pulls/{number}"}
        comment = shapes.comment(self, self.add_comment(number, user, body))
        return self.event("issue_comment", user, action=action, issue=issue, comment=comment)

    def changed(self, pull, action="synchronize", **fields):
        pull.updated_at = self.now()
        event = self.event(
            "pull_request",
            "author",
            action=action,
            number=pull.number,
            pull_request=shapes.pull(self, pull),
            **fields,
        )
        return event._replace(sha=pull.merge or pull.head, read_only=pull.fork)

    def label(self, pull, name):
        pull.labels.append(name)
        return self.changed(pull, "labeled", label={"name": name})

    def unlabel(self, pull, name):
        pull.labels.remove(name)
        return self.changed(pull, "unlabeled", label={"name": name})

    def edit(self, pull, body):
        before, pull.body = pull.body, body
        return self.changed(pull, "edited", changes={"body": {"from": before or ""}})

    def retarget(self, pull, base):
        before, pull.base = pull.base, base
        return self.changed(pull, "edited", changes={"base": {"ref": {"from": before}}})

    def close(self, pull):
        pull.state = "closed"
        return self.changed(pull, "closed")

    def reopen(self, pull):
        pull.state = "open"
        return self.changed(pull, "reopened")

    def pushed(self, ref="refs/heads/main", **fields):
        """The event for main's tip, as if it had been pushed to `ref`."""
        after, before = (self.git("rev-parse", "--verify", name) for name in ("main", "main~"))
        push = {"ref": ref, "before": before or "0" * 40, "after": after, "deleted": False}
        return self.event("push", "maintainer", **push | fields)

    def run_ended(self, pull):
        """What follows a pull request's own workflow run."""
        owner, _, branch = shapes.pull(self, pull)["head"]["label"].partition(":")
        run = {"head_branch": branch, "head_repository": {"owner": shapes.user(self, owner)}}
        return self.event("workflow_run", "author", action="completed", workflow_run=run)

    def scheduled(self):
        return Event("schedule", {"schedule": "17 3 * * *"}, self.git("rev-parse", "main"))

    def dispatch(self, inputs):
        return self.event("workflow_dispatch", "maintainer", ref="refs/heads/main", inputs=inputs)

    def event(self, name, sender, **fields):
        payload = {"repository": shapes.repository(self), "sender": shapes.user(self, sender)}
        return Event(name, payload | fields, self.git("rev-parse", "main"))
