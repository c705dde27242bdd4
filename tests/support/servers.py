"""A real server on a loopback port, and its client."""

from tests.support.standins import PYTHON

# Answers with the cost in cost.txt. Both programs add a line to $JOURNAL for whatever they do.
SERVER = """\
import json, os, signal, socket, sys, time
def note(what):
    with open(os.environ["JOURNAL"], "a") as journal:
        entry = {"what": what, "side": os.getcwd().split("/")[-2], "pid": os.getpid()}
        print(json.dumps({**entry, "env": dict(os.environ)}), file=journal)
def stop(*_):
    time.sleep(0.05)
    note("stop")
    sys.exit()
if __name__ == "__main__":
    signal.signal(signal.SIGTERM, stop)
    note("start")
    print("loading weights", flush=True)
    listener = socket.create_server(("127.0.0.1", int(os.environ["BENCHBOT_PORT"])))
    while True:
        with listener.accept()[0] as client:
            if users := client.recv(10):
                if users == open("crash.txt", "rb").read():
                    sys.exit("out of memory")
                client.sendall(open("cost.txt", "rb").read())
"""
CLIENT = """\
import json, os, random, socket, sys
sys.path.insert(0, ".")
from server import note
note("launch")
with socket.create_connection(("127.0.0.1", int(os.environ["URL"].split(":")[1]))) as server:
    server.sendall(os.environ["USERS"].encode())
    cost = json.loads(server.recv(100)).get(os.environ["USERS"], 10)
print(json.dumps([{"name": "latency", "unit": "ms", "value": cost * random.uniform(0.999, 1.001)}]))
"""
FILES = {"server.py": SERVER, "client.py": CLIENT, "cost.txt": "{}", "crash.txt": ""}
START = f"cd .; {PYTHON} server.py; true"
SERVED = {
    "server": {"start": START, "shared-by": "USERS"},
    "run": f"{PYTHON} client.py",
    "env": {"URL": "localhost:$BENCHBOT_PORT"},
    "matrix": {"USERS": [1, 16, 64]},
}
