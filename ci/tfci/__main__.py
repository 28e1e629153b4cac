"""The `tfci` program."""

import gc


def program() -> None:
    # Start-up makes many objects and no garbage, and looking for it costs a tenth of a short job.
    gc.set_threshold(200_000)
    from tfci.cli import main

    try:
        main()
    finally:
        gc.freeze()


if __name__ == "__main__":
    program()
