from cuefuse._cli import main

main()
