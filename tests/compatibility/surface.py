"""The flags and routes of the running code, as plain data that two versions can be compared by."""

import click

from cams_core.cli import main


def flags(command=main, name="cams"):
    """Per command, each spelling of each flag or argument, with what it takes."""
    found = {name: {}}
    for position, each in enumerate(command.params):
        spellings = each.opts + each.secondary_opts
        for spelling in spellings if isinstance(each, click.Option) else [f"argument {position}"]:
            found[name][spelling] = {
                "required": each.required,
                "takes_value": not getattr(each, "is_flag", False),
                "repeats": each.multiple or each.nargs == -1,
                "choices": list(getattr(each.type, "choices", ())),
            }
    if isinstance(command, click.Group):
        context = click.Context(command)
        for word in command.list_commands(context):
            found |= flags(command.get_command(context, word), f"{name} {word}")
    return found


def routes(api):
    """Per route, the fields that a request must have and may have, and those of its reply."""
    document = api.openapi()

    def fields(schema):
        if "$ref" in schema:
            schema = document["components"]["schemas"][schema["$ref"].rpartition("/")[2]]
        if inner := schema.get("items") or schema.get("anyOf", [None])[0]:
            return fields(inner)
        return sorted(schema.get("properties", ())), sorted(schema.get("required", ()))

    def body(part):
        return fields(part.get("content", {}).get("application/json", {}).get("schema", {}))

    found = {}
    for path, methods in document["paths"].items():
        for method, route in methods.items():
            request = route.get("requestBody", {})
            takes, needs = body(request)
            found[f"{method.upper()} {path}"] = {
                "takes": takes,
                "needs": needs if request.get("required") else [],
                "gives": body(route["responses"].get("200", {}))[0],
            }
    return found
