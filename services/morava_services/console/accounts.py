"""The API for accounts and the audit log."""

from typing import Annotated

from fastapi import APIRouter, Query
from fastapi.responses import Response

from morava_api.v1 import accounts_pb2 as api
from morava_services.console.messages import Body, answer, gives
from morava_services.console.peers import Services
from morava_services.console.sessions import Operator, holder_of
from morava_services.console.transfers import sheet

router = APIRouter(tags=["Accounts"], dependencies=[holder_of("operator")])

_MOST_EVENTS = 10_000


class Roles(Body):
    roles: list[str]


class EventQuery(Body):
    search: str = ""
    before: int = 0


@router.get("/accounts", responses=gives(api.ListAccountsResponse))
def list_accounts(services: Services) -> Response:
    return answer(services.accounts.ask("ListAccounts"))


@router.put("/accounts/{name}", responses=gives(api.SaveAccountResponse))
def save_account(name: str, body: Roles, actor: Operator, services: Services) -> Response:
    """Makes the account, or changes its roles."""
    return answer(services.accounts.ask("SaveAccount", name=name, roles=body.roles, actor=actor))


@router.delete("/accounts/{name}")
def remove_account(name: str, actor: Operator, services: Services) -> Response:
    return answer(services.accounts.ask("RemoveAccount", name=name, actor=actor))


@router.post("/accounts/{name}/link", responses=gives(api.CreateLinkResponse))
def create_link(name: str, actor: Operator, services: Services) -> Response:
    """The link is the console's address with `/#/enter/` and this token."""
    return answer(services.accounts.ask("CreateLink", name=name, actor=actor))


@router.get("/audit", responses=gives(api.ListEventsResponse))
def list_events(query: Annotated[EventQuery, Query()], services: Services) -> Response:
    """A hundred events, newest first, from `before` a number. `search` is the start of an actor, action or subject."""
    return answer(services.accounts.ask("ListEvents", **query.model_dump()))


@router.get("/audit.csv", response_class=Response)
def export_events(query: Annotated[EventQuery, Query()], actor: Operator, services: Services) -> Response:
    """As `/audit`, with up to 10,000 events."""
    services.accounts.ask("RecordEvent", actor=actor, action="export", subject="audit log")
    events = services.accounts.ask("ListEvents", limit=_MOST_EVENTS, **query.model_dump()).events
    names = [field.name for field in api.Event.DESCRIPTOR.fields]
    return sheet("morava-audit.csv", [names, *([getattr(event, name) for name in names] for event in events)])
