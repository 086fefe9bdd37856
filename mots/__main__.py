from mots.cli import main

main()
