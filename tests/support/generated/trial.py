"""Making a seed's project, and running benchbot in it."""

import random
from dataclasses import dataclass

from tests.support.generated.kinds import COMPANIONS, KINDS
from tests.support.generated.plan import Part, Plan
from tests.support.project import Outcome, Project
from tests.support.sysfs import FakeMachine


@dataclass(frozen=True)
class Trial:
    """Seeds go through the kinds in turn, and two laps in three make the kind's input worse."""

    seed: int

    @property
    def kind(self):
        return list(KINDS)[self.seed % len(KINDS)]

    @property
    def worse(self):
        return self.seed // len(KINDS) % 3 != 1

    @property
    def parallel(self):
        return random.Random(f"parallel {self.seed}").random() < 0.5

    def __str__(self):
        how = "worse" if self.worse else "unchanged"
        return f"{self.seed}-{self.kind}-{how}{'-parallel' * self.parallel}"

    def plan(self, machine, *, worse):
        draw = random.Random(self.seed)
        cache, warmed, committed = (draw.random() < share for share in (0.6, 0.25, 0.7))
        plan = Plan(machine, cache, warmed, committed)
        name, other = draw.sample(["p", "q"], 2)
        KINDS[self.kind](Part(plan, name, draw, worse))
        if not plan.options and draw.random() < 0.5:
            draw.choice(COMPANIONS)(Part(plan, other, draw, worse=False))
        for tree in plan.base, plan.head:
            tree.config["suites"] = dict(sorted(tree.config["suites"].items()))
        return plan

    def run(self, folder):
        """The plan, and what `benchbot run` made of its project."""
        machine, project = Project(folder / "machine"), Project.create(folder / "project")
        plan = self.plan(machine.path, worse=self.worse)
        if self.parallel:
            FakeMachine(*["MI300X"] * 3)
        _commit_base(project, plan)
        machine.write(plan.installed | plan.installed_before)
        if plan.warmed:
            self._measure_other_branch(project, plan)
        machine.write({name: plan.installed[name] for name in plan.installed_before})
        project.git("switch", "--quiet", "--create", "change")
        project.commit({"README": "An edit that changes no number."})
        (project.commit if plan.committed else project.write)(_edits(plan.base, plan.head))
        output = project.path / plan.output if plan.output else folder / "output"
        arguments = "run", "--base", "main", "--output", output, *plan.options
        arguments += ("--parallel", 3) if self.parallel else ()
        return plan, Outcome(project.benchbot(*arguments, env=plan.env), output)

    def _measure_other_branch(self, project, plan):
        """It is worse where this one is not, and the other way round."""
        other = self.plan(plan.machine, worse=not self.worse).head
        for suite, settings in plan.other_branch.items():
            other.config["suites"][suite] |= settings
        project.git("switch", "--quiet", "--create", "other")
        project.commit(_edits(plan.base, other))
        done = project.benchbot("run", "--base", "main", env=plan.env)
        assert done.returncode in (0, 1), done.stderr
        project.git("switch", "--quiet", "main")


def _commit_base(project, plan):
    project.write(plan.base.contents)
    for name in plan.submodules:
        library = Project(project.path / name)
        library.git("init", "--quiet")
        library.commit()
        project.git("submodule", "--quiet", "add", f"./{name}", name)
        project.git("config", "--file", ".gitmodules", f"submodule.{name}.ignore", "dirty")
    project.git("add", "--all")
    project.git("commit", "--quiet", "--message", "Base")


def _edits(base, head):
    return dict.fromkeys(base.contents) | head.contents
