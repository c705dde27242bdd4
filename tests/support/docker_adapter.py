"""The docker commands that benchbot uses, carried out by buildah with chroot isolation.

This is for machines where no engine can run. It cannot pass devices or groups, and a flag that it
does not know is an error.
"""

import argparse
import json
import subprocess
import sys

ISOLATION = ["--isolation", "chroot", "--network", "host"]


def ask(*args):
    return subprocess.check_output(["buildah", *args], text=True).strip()


def run(args):
    parser = argparse.ArgumentParser()
    for flag in ("--rm", "--init", "--interactive"):
        parser.add_argument(flag, action="store_true")
    for flag in ("--volume", "--env", "--user", "--workdir", "--name", "--security-opt"):
        parser.add_argument(flag, action="append", default=[])
    parser.add_argument("image")
    parser.add_argument("command", nargs=argparse.REMAINDER)
    given = parser.parse_args(args)
    passed = {
        "--volume": given.volume,
        "--env": given.env,
        "--user": given.user,
        "--workingdir": given.workdir,
    }
    flags = [f"{flag}={value}" for flag, values in passed.items() for value in values]
    entrypoint = json.loads(ask("inspect", "--type=image", given.image))["OCIv1"]["config"]
    container = ask("from", "--pull-never", *(f"--name={name}" for name in given.name), given.image)
    try:
        command = [*entrypoint["Entrypoint"], *given.command]
        return subprocess.call(["buildah", "run", *ISOLATION, *flags, container, "--", *command])
    finally:
        ask("rm", container)


def main(verb, *args):
    if verb == "run":
        return run(args)
    translated = {
        "info": ["version"],
        "image": ["images", "--quiet", *args[-1:]],
        "build": ["build", *ISOLATION, "--pull-never", *args],
        "rm": ["rm", *args[-1:]],
    }
    return subprocess.call(["buildah", *translated[verb]])


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
