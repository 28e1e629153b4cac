"""`python ci` runs the tfci beside this file, whatever else is installed."""

from tfci.cli import main

main()
