from joinwise.cli import main

main()
