from cuefuse.cli import main

main()
