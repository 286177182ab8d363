from morava_services.cli.terminal import group

app = group("plaque")
