from tfdebug.cli import main

main()
