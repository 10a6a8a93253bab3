from catagent.cli.main import main

main()
