"""What must be ready before a job's steps: the image, the container, the GPUs."""

from collections.abc import Iterator
from pathlib import Path

from tfci.config.settings import Settings
from tfci.errors import UsageError
from tfci.run.containers.spec import ContainerSpec, Pull, RequireGpus, Start
from tfci.run.plan import Step, Where
from tfci.tools import git


def container_spec(settings: Settings) -> ContainerSpec:
    image = settings.values["TFCI_DOCKER_IMAGE"]
    if not image:
        problem = "a container is wanted, and TFCI_DOCKER_IMAGE is empty."
        cure = "Use a layer that names an image, or add no_docker."
        raise UsageError(problem, cure, settings.origin("TFCI_DOCKER_ENABLE"))
    wanted = [settings.root, settings.scratch_dir, settings.output_dir]
    if (settings.root / ".git").is_file():
        wanted.append(git.common_dir(settings.root))
    mounts: list[Path] = []
    for path in sorted(wanted):
        if not any(path.is_relative_to(mount) for mount in mounts):
            mounts.append(path)
    run_args = tuple(settings.words("TFCI_DOCKER_ARGS"))
    return ContainerSpec(image, run_args, settings.values["TFCI_DOCKER_USER"], tuple(mounts))


def container_steps(settings: Settings, spec: ContainerSpec) -> Iterator[Step]:
    root, image = settings.root, spec.image
    pull, rebuild = map(settings.on, ("TFCI_DOCKER_PULL_ENABLE", "TFCI_DOCKER_REBUILD_ENABLE"))
    if pull or not rebuild:
        yield Step("docker pull", root, action=Pull(image, always=pull))
    if rebuild:
        options = settings.words("TFCI_DOCKER_REBUILD_ARGS")
        argv = ("docker", "build", "--cache-from", image, "-t", image, *options)
        yield Step("docker build", root, argv=argv)
        if settings.on("TFCI_DOCKER_REBUILD_UPLOAD_ENABLE"):
            yield Step("docker push", root, argv=("docker", "push", image))
    yield Step("docker start", root, action=Start(spec))


def entry_steps(settings: Settings) -> list[Step]:
    """What it takes to use the container outside a job, which publishes nothing."""
    steps = container_steps(settings, container_spec(settings))
    return [step for step in steps if step.name != "docker push"]


def preparation(settings: Settings, spec: ContainerSpec | None) -> Iterator[Step]:
    if spec:
        yield from container_steps(settings, spec)
    gpus = settings.checked("TFCI_GPU_COUNT")
    if gpus and int(gpus):
        where: Where = "container" if spec else "host"
        yield Step("GPUs", settings.root, where, action=RequireGpus(int(gpus)))
