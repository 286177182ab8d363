from morava_services.runtime.files import Handler

HANDLERS: dict[str, Handler] = {}
