from morava_services.simulation import flow, plaque

HANDLERS = flow.HANDLERS | plaque.HANDLERS
