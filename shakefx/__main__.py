"""Start the command line. Every import is inside the `try`, because Ctrl-C can arrive during any of them."""

import sys


def main() -> None:
    try:
        from shakefx.cli.interrupts import install_interrupt_handlers

        install_interrupt_handlers()
        from shakefx.cli.main import main as run_command_line

        run_command_line()
    except KeyboardInterrupt:
        from shakefx.cli.main import report_interrupt

        sys.exit(report_interrupt(sys.argv[1:]))


if __name__ == "__main__":
    main()
