from gainwood.cli import main

main()
