"""Signing in and out, and the roles that routes ask for."""

from http import HTTPStatus
from typing import Annotated, Any

from fastapi import APIRouter, Depends, HTTPException, Request
from fastapi.responses import Response

from morava_api.v1.accounts_pb2 import CheckSessionResponse
from morava_services.console.messages import Body, answer, gives
from morava_services.console.peers import Services

router = APIRouter(prefix="/session", tags=["Session"])


def _cookie_name(request: Request) -> str:
    """Browsers share cookies between a host's ports, and two consoles must not sign each other out."""
    return f"morava-{request.url.port or 'session'}"


def _token(request: Request) -> str:
    return request.cookies.get(_cookie_name(request), "")


def _session(request: Request, services: Services) -> CheckSessionResponse:
    try:
        return services.accounts.ask("CheckSession", session=_token(request))
    except HTTPException as error:
        if error.status_code == HTTPStatus.NOT_FOUND:
            raise HTTPException(HTTPStatus.UNAUTHORIZED, "you are not signed in") from None
        raise


Session = Annotated[CheckSessionResponse, Depends(_session)]


def holder_of(*roles: str) -> Any:
    """A dependency that gives the caller's name, if the caller has one of these roles."""

    async def holder(session: Session) -> str:
        if not set(roles) & set(session.account.roles):
            raise HTTPException(HTTPStatus.FORBIDDEN, f"this needs the {' or '.join(roles)} role")
        return session.account.name

    return Depends(holder)


Reader = Annotated[str, holder_of("reader")]
Researcher = Annotated[str, holder_of("researcher")]
Operator = Annotated[str, holder_of("operator")]
Clinician = Annotated[str, holder_of("reader", "operator")]


class Credentials(Body):
    link: str = ""
    name: str = ""
    password: str = ""


class NewPassword(Body):
    password: str
    current: str = ""


@router.post("", responses=gives(CheckSessionResponse))
def sign_in(credentials: Credentials, request: Request, services: Services) -> Response:
    """With a link's token, or a name and a password. Sets the cookie that all other calls need."""
    signed = services.accounts.ask("SignIn", **credentials.model_dump())
    response = answer(CheckSessionResponse(account=signed.account, by_link=bool(credentials.link)))
    # Behind a TLS ingress, only the Origin says that the browser speaks HTTPS.
    secure = request.url.scheme == "https" or request.headers.get("origin", "").startswith("https:")
    response.set_cookie(_cookie_name(request), signed.session, secure=secure, httponly=True, samesite="strict")
    return response


@router.get("", responses=gives(CheckSessionResponse))
async def who_is_signed_in(session: Session) -> Response:
    return answer(session)


@router.delete("", dependencies=[Depends(_session)])
def sign_out(request: Request, services: Services) -> Response:
    response = answer(services.accounts.ask("SignOut", session=_token(request)))
    response.delete_cookie(_cookie_name(request))
    return response


@router.put("/password", dependencies=[Depends(_session)])
def set_password(new: NewPassword, request: Request, services: Services) -> Response:
    """A session that began with a link needs no `current` password. The account's other sessions end."""
    return answer(services.accounts.ask("SetPassword", session=_token(request), **new.model_dump()))
