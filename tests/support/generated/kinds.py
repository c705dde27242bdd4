"""The kinds of benchmark that a generated project has. Each has a place where a slowdown can hide.

Every number is printed and not timed, so the true one is known exactly.
"""

import yaml

from tests.support.generated.plan import SLOWDOWN
from tests.support.standins import PYTHON, print_time

KINDS = {}
#: These may be in a project beside any other. The rest decide how the whole of it is run.
COMPANIONS = []


def kind(function):
    KINDS[function.__name__] = function
    return function


def companion(function):
    COMPANIONS.append(function)
    return kind(function)


def print_file(name, path):
    return print_time(name, f"$(cat {path})")


def print_table(path):
    """Prints a file's lines of name and cost, as far as `BENCHMARK_FILTER` wants them."""
    entry = r'"%s{\"name\": \"%s\", \"unit\": \"ms\", \"value\": %s}"'
    row = f'printf {entry}, n++ ? "," : "", $1, $2'
    wanted = '$1 ~ ENVIRON["BENCHMARK_FILTER"]'
    return f"""awk 'BEGIN {{printf "["}} {wanted} {{{row}}} END {{print "]"}}' {path}"""


def table(part, base, head):
    """A benchmark that prints these rows. Their names are given without the part's."""
    lines = ("\n".join(f"{part.name}{k} {v}" for k, v in side.items()) for side in (base, head))
    part.file("table", *lines)
    return print_table(f"{part.name}/table")


def by_side(costs):
    return [{key: pair[side] for key, pair in costs.items()} for side in (0, 1)]


def one_cost(part, path="cost"):
    """A file that holds the true value of the part's one row."""
    cost = part.cost()
    part.file(path, cost, part.on_head(cost))
    part.expect("", cost, part.on_head(cost))
    return f"{part.name}/{path}"


# Builds and variables


@companion
def source(part):
    part.suite(print_file(part.name, "built"), build=f"cp {one_cost(part)} built")


def _two_builds(part, settings_of):
    part.file("make", f"#!/bin/sh\ncp {part.name}/${{1:-$TYPE}} built")
    for precision, costs in part.costs("single", "half").items():
        part.file(precision, *costs)
        run = print_file(part.name + precision, "built")
        part.suite(run, suffix=precision, **settings_of(precision))
        part.expect(precision, *costs)


@companion
def builds_that_differ_by_command(part):
    _two_builds(part, lambda precision: {"build": f"{part.name}/make {precision}"})


@companion
def builds_that_differ_by_env(part):
    _two_builds(part, lambda precision: {"build": f"{part.name}/make", "env": {"TYPE": precision}})


@companion
def edited_build(part):
    cost = part.cost()
    head = {"build": f"echo {part.on_head(cost)} > built"}
    part.suite(print_file(part.name, "built"), build=f"echo {cost} > built", head=head)
    part.expect("", cost, part.on_head(cost))


def _reads_tile(part):
    """A suite whose cost is `$TILE`, which a script reads as it is built or as it runs."""
    part.file("tile", "#!/bin/sh\necho $TILE")
    if part.random.random() < 0.5:
        return print_time(part.name, f"$({part.name}/tile)"), {}
    return print_file(part.name, "built"), {"build": f"{part.name}/tile > built"}


@companion
def edited_suite_env(part):
    cost, (run, settings) = part.cost(), _reads_tile(part)
    part.suite(run, env={"TILE": cost}, head={"env": {"TILE": part.on_head(cost)}}, **settings)
    part.expect("", cost, part.on_head(cost))


@kind
def edited_runner_env(part):
    cost, (run, settings) = part.cost(), _reads_tile(part)
    part.top("runners", *({"box": {"env": {"TILE": each}}} for each in (cost, part.on_head(cost))))
    part.suite(run, **settings)
    part.expect("", cost, part.on_head(cost))


@kind
def inherited_variable(part):
    part.plan.env["INPUT_LEN"] = "cost"
    one_cost(part)
    part.file("short", part.cost())
    part.suite(print_file(part.name, f"{part.name}/${{INPUT_LEN:-short}}"))


# Headers and compilers


def _compiled(part, compiler="gcc", env=None, head=None):
    """A real object, made through ccache. Its one number is COST."""
    part.file("cost.c", '#include "cost.h"\nint cost = COST;')
    folder = f"$PWD/{part.name}"
    build = (
        f"ccache {compiler} -I{folder}/near -I{folder}/far -c {folder}/cost.c -o cost.o\n"
        "objcopy -O binary -j .data cost.o cost.bin"
    )
    # Otherwise ccache takes no shortcut with headers that were checked out in the same second.
    shared = {"CCACHE_SLOPPINESS": "include_file_mtime,include_file_ctime"}
    if not part.plan.cache:  # as a team does that has set ccache up by itself
        shared |= {"CCACHE_DIR": f"{part.plan.machine}/ccache", "CCACHE_BASEDIR": "/"}
    run = print_time(part.name, "$(od -An -td4 cost.bin)")
    edits = {"env": shared | (head or env or {})}
    part.suite(run, build=build, env=shared | (env or {}), head=edits)


@kind
def edited_header(part):
    cost = part.cost()
    part.file("far/cost.h", f"#define COST {cost}", f"#define COST {part.on_head(cost)}")
    _compiled(part)
    part.expect("", cost, part.on_head(cost))


@kind
def header_that_hides_another(part):
    cost = part.cost()
    part.file("far/cost.h", f"#define COST {cost}")
    part.file("near/other.h", "")
    part.file("near/cost.h", None, f"#define COST {part.on_head(cost)}" if part.worse else None)
    part.plan.warmed = True
    _compiled(part)
    part.expect("", cost, part.on_head(cost))


@kind
def variable_of_the_driver(part):
    cost, driver = part.cost(), f"{part.name}-gcc"
    part.plan.installed[driver] = '#!/bin/sh\nexec gcc $APPEND "$@"\n'
    part.file("far/cost.h", "")
    base, head = ({"APPEND": f"-DCOST={each}"} for each in (cost, part.on_head(cost)))
    _compiled(part, part.plan.machine / driver, base, head)
    part.expect("", cost, part.on_head(cost))


@kind
def upgraded_compiler(part):
    """With a base from the old compiler, a slowdown would pass or unchanged code would fail."""
    plan, cost = part.plan, part.cost()
    plan.cache = plan.warmed = True
    old, new = (SLOWDOWN, 1) if part.worse else (1, SLOWDOWN)
    for files, factor in (plan.installed_before, old), (plan.installed, new):
        files["c++-next"] = f'#!/bin/sh\n[ -f "$1" ] && echo $(($(cat "$1") * {factor}))\n'
    env, inherited = {"CXX": str(plan.machine / "c++-next")}, part.random.random() < 0.5
    plan.env |= env if inherited else {}
    part.file("cost", cost, part.on_head(cost))
    part.file("make", f"#!/bin/sh\n$CXX {part.name}/cost > built")
    part.suite(
        print_file(part.name, "built"), build=f"{part.name}/make", env={} if inherited else env
    )
    part.expect("", cost * new, part.on_head(cost) * new)


def _setup(factor):
    return {"setup": f"echo {factor} > $BENCHBOT_SHARED/factor"}


def _built_after_setup(part, factor, head_factor):
    cost = part.cost()
    part.file("cost", cost, part.on_head(cost))
    build = f"echo $(($(cat {part.name}/cost) * $(cat $BENCHBOT_SHARED/factor))) > built"
    run = print_file(part.name, "built")
    part.suite(run, build=build, head=_setup(head_factor), **_setup(factor))
    part.expect("", cost * head_factor, part.on_head(cost) * head_factor)


@kind
def setup_of_another_branch(part):
    part.plan.cache = part.plan.warmed = True
    part.plan.other_branch[part.name] = _setup(SLOWDOWN * 2 if part.worse else 1)
    _built_after_setup(part, 2, 2)


@kind
def edited_setup(part):
    """Both sides get head's."""
    part.plan.other_branch[part.name] = _setup(SLOWDOWN)
    _built_after_setup(part, SLOWDOWN, part.random.choice([1, SLOWDOWN * 2]))


# Matrices, servers and daemons


@companion
def matrix(part):
    costs = part.costs("small", "middle", "large")
    for size, pair in costs.items():
        part.file(size, *pair)
        part.expect(f" [SIZE={size}]", *pair)
    part.file("bench", f"#!/bin/sh\n{print_file(part.name, f'{part.name}/$SIZE')}")
    part.suite({"run": f"{part.name}/bench", "matrix": {"SIZE": list(costs)}})


def _program(part, name, cost):
    return f"#!/bin/sh\n{print_time(part.name + name, cost)}"


def _programs(part, glob):
    return {"run": "$PROGRAM", "matrix": {"PROGRAM": {"files": f"{part.name}/{glob}"}}}


@companion
def matrix_of_files(part):
    for name, costs in part.costs("scan", "sort").items():
        part.file(f"bin/{name}", *(_program(part, name, cost) for cost in costs))
        part.expect(name, *costs)
    part.suite(_programs(part, "bin/*"))


@kind
def moved_programs(part):
    folder = "moved" if part.worse else "bin"
    for name, (base, head) in part.costs("scan", "sort").items():
        part.file(f"bin/{name}", _program(part, name, base), None)
        part.file(f"{folder}/{name}", None, _program(part, name, head))
        part.expect(name, base, head)
    head = {"benchmarks": {part.name: _programs(part, f"{folder}/*")}}
    part.suite(_programs(part, "bin/*"), head=head)


@companion
def narrowed_glob(part):
    kept, lost = part.cost(), part.cost()
    part.file("bin/scan", _program(part, "scan", kept))
    part.file("bin/sort", _program(part, "sort", lost), _program(part, "sort", part.on_head(lost)))
    head = {"benchmarks": {part.name: _programs(part, "bin/sc*" if part.worse else "bin/s*")}}
    part.suite(_programs(part, "bin/*"), head=head)
    part.expect("scan", kept, kept)
    part.expect("sort", lost, None if part.worse else lost)


SERVER = """\
import os, socket, sys
folder = os.path.dirname(sys.argv[0]) + "/" + os.environ.get("TP", "one")
listener = socket.create_server(("127.0.0.1", int(os.environ["BENCHBOT_PORT"])))
while True:
    with listener.accept()[0] as client:
        if users := client.recv(100).decode().strip():
            client.sendall(open(folder + "/" + users, "rb").read())
"""


def _served(part, users, **server):
    part.file("server.py", SERVER)
    for (tp, count), costs in part.costs(
        *((t, u) for t in ("one", "eight") for u in users)
    ).items():
        part.file(f"{tp}/{count}", *costs)
        part.expect(f"-{tp}-{count}", *costs)
    ask = "exec 3<>/dev/tcp/127.0.0.1/$BENCHBOT_PORT; echo $USERS >&3"
    name = f"""{part.name}-'"$TP-$USERS"'"""
    part.suite(
        {
            "server": {"start": f"{PYTHON} {part.name}/server.py", **server},
            "run": f"{ask}; {print_time(name, '$(cat <&3)')}",
            "matrix": {"TP": ["one", "eight"], "USERS": users},
        }
    )


@kind
def server(part):
    _served(part, ["few"])


@kind
def shared_server(part):
    _served(part, ["few", "many"], **{"shared-by": ["USERS"]})


# Starts a daemon unless one answers. That reads the cost once, and ends when it has been idle.
DAEMON = """\
import os, socket, sys
address, client = "\\0" + sys.argv[2][-100:], socket.socket(socket.AF_UNIX)
if client.connect_ex(address):
    cost, listener = open(sys.argv[1], "rb").read(), socket.socket(socket.AF_UNIX)
    listener.bind(address)
    listener.listen()
    client.connect(address)
    if os.fork() == 0:
        os.setsid()
        os.closerange(0, 3)
        listener.settimeout(3)
        while True:
            listener.accept()[0].sendall(cost)
print(int(client.recv(100)))
"""


@kind
def daemon(part):
    part.file("ask.py", DAEMON)
    ask = f"{PYTHON} {part.name}/ask.py {one_cost(part)} {part.plan.machine}"
    part.suite(print_time(part.name, f"$({ask})"))


# Uncommitted work


@kind
def untracked_file(part):
    part.plan.committed = False
    cost = part.cost()
    part.file("default", cost)
    part.file("tuned", None, part.on_head(cost))
    part.suite(print_time(part.name, f"$(cat {part.name}/tuned || cat {part.name}/default)"))
    part.expect("", cost, part.on_head(cost))


@kind
def edit_in_a_submodule(part):
    part.plan.committed = part.plan.warmed = False
    part.plan.submodules.append(part.name)
    part.top("checkout", {"submodules": True})
    source(part)


@kind
def edit_under_the_output_folder(part):
    """The user's own folder has the name of one that benchbot writes there."""
    part.plan.committed, part.plan.output = False, part.name
    path = one_cost(part, part.random.choice(["runs/cost", "logs/cost"]))
    part.suite(print_file(part.name, path))


# Narrowing and choosing


@kind
def case_that_slows_another(part):
    """On head, `second` is slow whenever `first` has run before it."""
    first, second = part.cost(), part.cost()
    rows = {"first": first, "second": second}
    alone = table(part, rows, rows)
    whole = f"{part.name}first {first}\n{part.name}second %d"
    part.file("whole", whole % second, whole % part.on_head(second))
    together = print_table(f"{part.name}/whole")
    run = f"if [[ {part.name}first =~ $BENCHMARK_FILTER ]]; then {together}; else {alone}; fi"
    part.suite(run, exact=False)
    part.expect("first", first, first)
    part.expect("second", second, part.on_head(second))


@kind
def filter_for_a_renamed_row(part):
    cost, other = part.cost(), part.cost()
    rows = ({"tile": each, "gemv": other, "scan": 1} for each in (cost, part.on_head(cost)))
    part.suite(table(part, *rows))
    for tree in part.plan.base, part.plan.head:
        tree.config["rows"].append({"row": f"{part.name}tile", "rename": f"{part.name}gemm"})
    part.plan.options += ["--filter", f"{part.name}gem"]
    part.expect("gemm", cost, part.on_head(cost))
    part.expect("gemv", other, other)


@kind
def filter_for_a_variant(part):
    cost, other = part.cost(), part.cost()
    rows = ({"gemm": each, "large": other} for each in (cost, part.on_head(cost)))
    part.suite({"run": table(part, *rows), "matrix": {"SIZE": ["huge", "tiny"]}})
    part.plan.options += ["--filter", f"{part.name}(large|gemm.*huge)"]
    part.expect("gemm [SIZE=huge]", cost, part.on_head(cost))
    for size in "huge", "tiny":
        part.expect(f"large [SIZE={size}]", other, other)


@kind
def chosen_programs(part):
    """The chosen value is in one benchmark's list, and only found later for another."""
    cost, plain, path = part.cost(), part.cost(), f"{part.name}/bin/scan"
    part.file("bin/scan", *(_program(part, "scan", each) for each in (cost, part.on_head(cost))))
    part.file("bin/copy", _program(part, "copy", 1))
    part.suite(_programs(part, "bin/*"))
    listed = {"run": print_time(f"{part.name}plain", plain), "matrix": {"PROGRAM": [path, "other"]}}
    part.suite(listed, suffix="listed")
    part.plan.options += ["--benchmark", f"PROGRAM={path}"]
    part.expect("scan", cost, part.on_head(cost))
    part.expect("plain", plain, plain)


# What the gate must not miss


@companion
def vanished_rows(part):
    rows = {f"-{n}": part.cost() for n in range(part.random.randrange(2, 50))}
    left = part.random.sample(list(rows), part.random.randrange(1, len(rows)))
    head = {name: rows[name] for name in left} if part.worse else rows
    part.suite(table(part, rows, head))
    for name, cost in rows.items():
        part.expect(name, cost, head.get(name))


@companion
def renamed_row(part):
    """Without a rule, a row that has a new name was not compared."""
    cost, other, has_rule = part.cost(), part.cost(), part.random.random() < 0.5
    new = "gemm64" if has_rule or part.worse else "gemm32"
    part.suite(table(part, {"gemm32": cost, "b": other}, {new: part.on_head(cost), "b": other}))
    part.expect("b", other, other)
    if has_rule:
        rule = {"row": f"{part.name}gemm*", "rename": f"{part.name}gemm"}
        part.plan.head.config["rows"].append(rule)
        part.expect("gemm", cost, part.on_head(cost))
    else:
        part.expect("gemm32", cost, None)
        part.expect(new, None if part.worse else cost, part.on_head(cost))


@kind
def base_that_does_not_build(part):
    part.plan.warmed = False  # since here base does depend on `worse`
    part.file("mended", None if part.worse else "", "")
    cost = part.cost()
    part.file("cost", cost, part.on_head(cost))
    part.suite(print_file(part.name, f"{part.name}/cost"), build=f"test -e {part.name}/mended")
    part.expect("", None if part.worse else cost, part.on_head(cost))


@kind
def crash_under_a_short_gate(part):
    cost = part.cost()
    part.file("status", 0, int(part.worse))
    run = f"{print_time(part.name, cost)}; exit $(cat {part.name}/status)"
    part.suite(run, **{"fail-on": ["regression"]})
    part.expect("", cost, None if part.worse else cost)


@kind
def rule_of_another_project(part):
    neighbour = {"benchmarks": {"b": {"run": print_time(f"{part.name}near", 5)}}}
    rules = [{"row": f"{part.name}*", "exact": True, "fail-on": []}]
    part.file("benchbot.yml", yaml.safe_dump({"suites": {"near": neighbour}, "rows": rules}))
    part.top("include", [f"{part.name}/benchbot.yml"])
    part.expect("near", 5, 5)
    source(part)


@companion
def added_benchmark(part):
    old = {"run": print_file(part.name, one_cost(part))}
    cost = part.cost()
    part.file("added", None, cost)
    added = {"run": f"test -e {part.name}/added; {print_time(part.name + 'new', cost)}"}
    part.suite(old, head={"benchmarks": {part.name: old, "added": added}})
    part.expect("new", None, cost)


@kind
def upgraded_library(part):
    cost, library = part.cost(), f"lib/{part.name}.a"
    part.plan.installed_before[library], part.plan.installed[library] = "0", str(cost)
    part.plan.env["LIBRARY_PATH"] = str(part.plan.machine / "lib")
    part.file("calls", 1, part.on_head(1))
    link = f"echo $(( $(cat {part.name}/calls) * $(cat $LIBRARY_PATH/{part.name}.a) + 1 )) > built"
    part.suite(print_file(part.name, "built"), build=link)
    part.expect("", cost + 1, part.on_head(cost) + 1)


@kind
def heads_program_on_both_sides(part):
    cost = part.cost()
    part.file(
        "program", *(f"#!/bin/sh\n{print_time(part.name, c)}" for c in (cost, part.on_head(cost)))
    )
    run = "$BENCHBOT_HEAD/built" if part.worse else "./built"
    settings = {"build": f"cp {part.name}/program built"}
    part.suite("./built", head={"benchmarks": {part.name: {"run": run}}}, **settings)
    part.expect("", part.on_head(cost), part.on_head(cost))


@kind
def bad_config_on_base(part):
    cost = part.cost()
    part.plan.base.config["treshold"] = "2%"
    head = {"build": f"echo {part.on_head(cost)} > built"}
    part.suite(print_file(part.name, "built"), build=f"echo {cost} > built", head=head)
    part.expect("", part.on_head(cost), part.on_head(cost))


@companion
def row_without_a_direction(part):
    """The plan's values are in ms, and this one has no unit."""
    cost = part.cost()
    part.file("table", *(f"name,widgets\n{part.name},{c}" for c in (cost, part.on_head(cost))))
    part.suite({"run": f"cat {part.name}/table", "format": {"csv": {"name": "name"}}})
    part.expect("", cost * 1000, part.on_head(cost) * 1000)
