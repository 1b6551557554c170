from nephrokit.cli import main

main()
