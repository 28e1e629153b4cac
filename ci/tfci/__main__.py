from tfci.cli import main

main()
