from morava_services.cli.main import main

main()
