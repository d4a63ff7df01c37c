"""The class of every command."""

import sys
from collections import Counter
from typing import Any, override

import click
import cloup


class Command(cloup.Command):
    @override
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """Reject a repeated option that takes one value. Click would silently use the last."""
        _, _, parsed_parameters = self.make_parser(ctx).parse_args(list(args))
        for parameter, use_count in Counter(parsed_parameters).items():
            if use_count > 1 and isinstance(parameter, click.Option) and not (parameter.multiple or parameter.is_flag):
                long_flag = max(parameter.opts, key=len)
                raise click.UsageError(f"{long_flag} is given {use_count} times, but takes one value.", ctx)
        return super().parse_args(ctx, args)

    @override
    def invoke(self, ctx: click.Context) -> Any:
        from shakefx.native_libraries import preload_native_libraries

        preload_native_libraries()
        return super().invoke(ctx)

    @override
    def get_short_help_str(self, limit: int = 0) -> str:
        """Return the whole summary, which the formatter wraps. Click would truncate it at `limit`."""
        return super().get_short_help_str(sys.maxsize)
