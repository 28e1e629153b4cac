"""Stamps .bazelrc as a nightly of the clock's date."""

import time
from pathlib import Path

rc = Path(".bazelrc")
text = rc.read_text().replace('"snapshot"', '"nightly"')
rc.write_text(text.replace('DATE=""', time.strftime('DATE="%Y%m%d"')))
