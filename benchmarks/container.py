"""A no-change job in a warm container, beside a bare `docker pull` and `docker exec`.

utilities/pycpp_in_container.sh && benchmarks/run.sh container
"""

import json
import os
import re
import shlex
import subprocess

from harness import ROOT, TFCI, conclude, floor, ratio

if __name__ == "__main__":
    os.chdir(ROOT)
    os.environ["TFCI"] = "py311,linux_x86"
    job = [ROOT / "ci/pycpp.sh"]
    [name] = re.findall(r"the container (tfci-\S+)\.", subprocess.check_output(job, text=True))
    plan = json.loads(subprocess.check_output([*TFCI, "plan", "pycpp", "--json"]))
    [step] = plan["steps"]
    pull = ["docker", "pull", plan["container"]["image"]]
    execute = ["docker", "exec", "--workdir", str(ROOT / "framework"), name, *step["argv"]]
    bare = ["sh", "-c", f"{shlex.join(pull)} && {shlex.join(execute)}"]
    goals = ratio("ci/pycpp.sh / docker pull and exec", job, bare, 1.75, rounds=40)
    least = floor("click, docker, msgspec, yaml", bare)
    goals |= ratio("the floor / docker pull and exec", least, bare, 1.75, rounds=40)
    subprocess.run(job, check=True, stdout=subprocess.DEVNULL)  # Clears the peer's build events.
    conclude(goals)
