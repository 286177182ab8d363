"""`morava accounts`."""

import json
from enum import StrEnum
from typing import Annotated, Any

import typer

from morava_services.cli.remote import DEFAULT_GATEWAY, Gateway
from morava_services.cli.terminal import AsJson, group, plain, wrong_call

app = group("Say who may use the console, make their one-time links, and read the audit log.")

Name = Annotated[str, typer.Argument(metavar="NAME")]
ConsoleUrl = Annotated[
    str, typer.Option("--url", metavar="URL", envvar="MORAVA_CONSOLE_URL", help="Where browsers reach the console.")
]
_USUAL_URL = "http://127.0.0.1:7688"


class Role(StrEnum):
    READER = "reader"
    RESEARCHER = "researcher"
    OPERATOR = "operator"


@app.command()
def link(
    name: Name = "admin", url: ConsoleUrl = _USUAL_URL, server: Gateway = DEFAULT_GATEWAY, as_json: AsJson = False
) -> None:
    """Print a link that signs in once, within a day. The account `admin` is made, with every role, if need be."""
    address = f"{url.rstrip('/')}/#/enter/{_call(server, 'CreateLink', name=name).token}"
    print(json.dumps({"name": name, "link": address}) if as_json else plain(f"Sign in once as {name}: {address}"))


@app.command()
def add(
    name: Name,
    role: Annotated[list[Role], typer.Option(case_sensitive=False, help="May be repeated.")],
    url: ConsoleUrl = _USUAL_URL,
    server: Gateway = DEFAULT_GATEWAY,
    as_json: AsJson = False,
) -> None:
    """Make an account, or set its roles, and print its link."""
    link(_call(server, "SaveAccount", name=name, roles=role).account.name, url, server, as_json)


@app.command()
def remove(name: Name, server: Gateway = DEFAULT_GATEWAY) -> None:
    """Remove an account, and end its sessions. Its marks and its lines in the audit log stay."""
    _call(server, "RemoveAccount", name=name)


@app.command("list")
def list_accounts(server: Gateway = DEFAULT_GATEWAY, as_json: AsJson = False) -> None:
    """List the accounts and their roles."""
    for account in _call(server, "ListAccounts").accounts:
        record = {"name": account.name, "roles": list(account.roles), "last_sign_in": account.last_sign_in or None}
        print(json.dumps(record) if as_json else plain(f"{account.name}  {', '.join(account.roles)}"))


@app.command()
def audit(
    search: Annotated[str, typer.Argument(metavar="[START]", help="Of an account, action or study id.")] = "",
    limit: Annotated[int, typer.Option(min=1, max=10_000)] = 100,
    before: Annotated[int, typer.Option(min=0, max=2**32 - 1, help="Only events before this number.")] = 0,
    server: Gateway = DEFAULT_GATEWAY,
    as_json: AsJson = False,
) -> None:
    """Print the audit log, newest first."""
    for event in _call(server, "ListEvents", search=search, limit=limit, before=before).events:
        record = {field.name: getattr(event, field.name) for field in event.DESCRIPTOR.fields}
        print(json.dumps(record) if as_json else plain("  ".join(str(value or "-") for value in record.values())))


def _call(server: str, method: str, **fields: Any) -> Any:
    from morava_api.v1 import accounts_pb2
    from morava_services.runtime.callers import Remote

    with wrong_call("--server"):
        gateway = Remote(server, accounts_pb2.DESCRIPTOR)
    return gateway.ask(method, **fields)
