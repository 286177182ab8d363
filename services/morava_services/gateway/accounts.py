"""The console's accounts, with their one-time links, passwords and sessions. Only hashes of secrets are stored."""

import hashlib
import hmac
import re
import secrets
import threading
import time
from collections.abc import Callable
from functools import partial
from sqlite3 import Row

from morava.errors import Refused
from morava_api.v1 import accounts_pb2 as api
from morava_services.gateway import audit
from morava_services.gateway.store import Store
from morava_services.runtime.rpc import Busy, Unknown

ROLES = ("reader", "researcher", "operator")
FIRST_ACCOUNT = "admin"
LINK_SECONDS, SESSION_SECONDS = 24 * 3600, 12 * 3600
PASSWORD_LENGTHS = range(12, 257)

_FREE_TRIES, _PAUSE_SECONDS = 5, 300
_WRONG = f"the name or password is wrong; after {_FREE_TRIES} wrong tries, wait {_PAUSE_SECONDS // 60} minutes"


class Accounts:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._hashers = threading.BoundedSemaphore(4)

    def methods(self) -> dict[str, Callable[..., object]]:
        return {
            "CreateLink": self.create_link,
            "SignIn": self.sign_in,
            "CheckSession": self.check_session,
            "SignOut": self.sign_out,
            "SetPassword": self.set_password,
            "ListAccounts": self.list_accounts,
            "SaveAccount": self.save,
            "RemoveAccount": self.remove,
            "RecordEvent": partial(audit.record_event, self._store),
            "ListEvents": partial(audit.list_events, self._store),
        }

    def create_link(self, request: api.CreateLinkRequest) -> api.CreateLinkResponse:
        store, name = self._store, request.name.strip().lower()
        with store.transaction():
            if name == FIRST_ACCOUNT:
                store.run("INSERT OR IGNORE INTO accounts (name, roles) VALUES (?, ?)", name, " ".join(ROLES))
            self._find(name)
            store.run("DELETE FROM tokens WHERE account = ? AND kind = 'link'", name)
            store.audit("link", name, request.actor)
            return api.CreateLinkResponse(token=self._issue(name, "link", LINK_SECONDS))

    def sign_in(self, request: api.SignInRequest) -> api.SignInResponse:
        store, name = self._store, request.name.strip().lower()
        if not request.link:
            self._check_password(name, request.password)
        with store.transaction():
            if request.link:
                spend = "DELETE FROM tokens WHERE hash = ? AND kind = 'link' AND expires > ? RETURNING account"
                if (name := store.value(spend, _hash(request.link), time.time())) is None:
                    raise Refused("this link has been used or has expired; ask an operator for a new one")
            store.run("UPDATE accounts SET last_sign_in = strftime('%Y-%m-%dT%H:%M:%SZ') WHERE name = ?", name)
            store.audit("sign-in", name, name)
            account = _message(self._find(name))
            session = self._issue(name, "link session" if request.link else "session", SESSION_SECONDS)
        return api.SignInResponse(session=session, account=account)

    def check_session(self, request: api.CheckSessionRequest) -> api.CheckSessionResponse:
        session = self._session(request.session)
        return api.CheckSessionResponse(account=_message(session), by_link=session["kind"] == "link session")

    def sign_out(self, request: api.SignOutRequest) -> api.SignOutResponse:
        with self._store.transaction():
            name = self._session(request.session)["name"]
            self._store.run("DELETE FROM tokens WHERE hash = ?", _hash(request.session))
            self._store.audit("sign-out", name, name)
        return api.SignOutResponse()

    def set_password(self, request: api.SetPasswordRequest) -> api.SetPasswordResponse:
        store, session = self._store, self._session(request.session)
        name, salt = session["name"], secrets.token_bytes(16)
        if len(request.password) not in PASSWORD_LENGTHS:
            raise Refused(f"a password has {PASSWORD_LENGTHS[0]} to {PASSWORD_LENGTHS[-1]} characters")
        if session["kind"] != "link session":
            self._check_password(name, request.current)
        key = self._stretch(request.password, salt)
        with store.transaction():
            store.run("UPDATE accounts SET salt = ?, key = ?, tries = 0 WHERE name = ?", salt, key, name)
            store.run("DELETE FROM tokens WHERE account = ? AND hash != ?", name, session["hash"])
            store.run("UPDATE tokens SET kind = 'session' WHERE hash = ?", session["hash"])
            store.audit("password", name, name)
        return api.SetPasswordResponse()

    def list_accounts(self, request: api.ListAccountsRequest) -> api.ListAccountsResponse:
        return api.ListAccountsResponse(accounts=map(_message, self._store.rows("SELECT * FROM accounts ORDER BY 1")))

    def save(self, request: api.SaveAccountRequest) -> api.SaveAccountResponse:
        store, name = self._store, request.name.strip().lower()
        if not re.fullmatch(r"[^\W_][\w.@-]{0,63}", name):
            raise Refused("a name has up to 64 letters, digits and . @ - _, and begins with a letter or digit")
        if not request.roles or set(request.roles) - set(ROLES):
            raise Refused(f"an account needs one or more of the roles {', '.join(ROLES)}")
        if name == request.actor and "operator" not in request.roles:
            raise Refused("you cannot give up your own operator role; ask another operator")
        roles = " ".join(role for role in ROLES if role in request.roles)
        with store.transaction():
            store.run(
                "INSERT INTO accounts (name, roles) VALUES (?1, ?2) ON CONFLICT DO UPDATE SET roles = ?2", name, roles
            )
            store.audit("roles", f"{name}: {roles}", request.actor)
            return api.SaveAccountResponse(account=_message(self._find(name)))

    def remove(self, request: api.RemoveAccountRequest) -> api.RemoveAccountResponse:
        name = request.name.strip().lower()
        if name == request.actor:
            raise Refused("you cannot remove your own account; ask another operator")
        with self._store.transaction():
            self._store.run("DELETE FROM accounts WHERE name = ?", self._find(name)["name"])
            self._store.audit("remove-account", name, request.actor)
        return api.RemoveAccountResponse()

    def _find(self, name: str) -> Row:
        if (account := self._store.row("SELECT * FROM accounts WHERE name = ?", name)) is None:
            raise Unknown(f"there is no account {name[:64]!r}; `morava accounts add` makes one")
        return account

    def _session(self, token: str) -> Row:
        query = "SELECT * FROM tokens JOIN accounts ON name = account WHERE hash = ? AND kind != 'link' AND expires > ?"
        if (session := self._store.row(query, _hash(token), time.time())) is None:
            raise Unknown("the session has ended; sign in again")
        return session

    def _issue(self, name: str, kind: str, seconds: float) -> str:
        token = secrets.token_urlsafe(32)
        self._store.run("DELETE FROM tokens WHERE expires < ?", time.time())
        self._store.insert("tokens", hash=_hash(token), account=name, kind=kind, expires=time.time() + seconds)
        return token

    def _check_password(self, name: str, password: str) -> None:
        """An unknown name takes as long, and gets the same answer. It is not logged, as it may be anything."""
        store = self._store
        salt = store.value("SELECT salt FROM accounts WHERE name = ?", name)
        key = self._stretch(password, salt or bytes(16))
        with store.transaction():
            store.run("UPDATE accounts SET tries = 0 WHERE name = ? AND tried < ?", name, time.time() - _PAUSE_SECONDS)
            account = store.row("SELECT * FROM accounts WHERE name = ? AND tries < ?", name, _FREE_TRIES)
            if account and hmac.compare_digest(key, account["key"] or b""):
                store.run("UPDATE accounts SET tries = 0 WHERE name = ?", name)
                return
            if account:
                store.run("UPDATE accounts SET tries = tries + 1, tried = ? WHERE name = ?", time.time(), name)
                store.audit("wrong-password", name, name)
        raise Refused(_WRONG)

    def _stretch(self, password: str, salt: bytes) -> bytes:
        """A flood of guesses must not take the threads that intake needs."""
        if not self._hashers.acquire(blocking=False):
            raise Busy("too many people are signing in at once; try again")
        try:
            return hashlib.scrypt(password.encode(), salt=salt, n=2**15, r=8, p=3, maxmem=2**26)
        finally:
            self._hashers.release()


def _hash(token: str) -> bytes:
    return hashlib.sha256(token.encode()).digest()


def _message(account: Row) -> api.Account:
    return api.Account(
        name=account["name"],
        roles=account["roles"].split(),
        has_password=account["key"] is not None,
        last_sign_in=account["last_sign_in"],
    )
