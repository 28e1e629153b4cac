"""`python ci` runs the tfci beside this file, whatever else is installed."""

from tfci.__main__ import program

program()
