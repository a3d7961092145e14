from clearline_server.settings import Settings


def command(settings: Settings) -> None:
    """Run the recognition server. Each flag is also a variable: --max-calls is CLEARLINE_MAX_CALLS."""
    from clearline_server.run import serve

    serve(settings)
