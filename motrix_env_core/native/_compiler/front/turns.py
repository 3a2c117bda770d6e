"""What all kinds of loop share: one turn, the types at a loop's start, and tracing something again."""

from ..errors import LimitError, TraceError
from .branches import join
from .kinds import Variables
from .state import UNREACHED, UNTAKEN
from .tracer import Action, Tracer
from .values import UNSET, Exits, Paths, unified


def run_turn(tracer: Tracer, exits: Exits, turn: Action) -> None:
    """Afterwards the envs that said `continue` are back on the present path."""
    state, frame, entry = tracer.state, tracer.frame, tracer.state.mask
    gone = len(exits.breaks.taken) + len(frame.returns.taken)
    state.count_statement()
    frame.loops.append(exits)
    try:
        turn()
    finally:
        frame.loops.pop()
    paths, exits.continues = exits.continues, Paths()
    paths.add(state.mask, frame.variables)
    join(tracer, paths, entry, none_left=len(exits.breaks.taken) + len(frame.returns.taken) == gone)


def widened_start(tracer: Tracer, names: tuple[str, ...], start: Variables) -> Variables:
    """A variable has one type at the start of all turns. These are the ones whose type the last turn has widened."""
    state, now = tracer.state, tracer.frame.variables
    if state.mask is UNREACHED:
        return {}
    widened = {name: unified(state, start[name], now.get(name, UNSET)) for name in names if name in start}
    return {name: value for name, value in widened.items() if value is not start[name]}


def untaken_loop(tracer: Tracer, names: tuple[str, ...], turn: Action, *, endless: bool) -> None:
    """Gives the variables the types that they would have after the loop. An `endless` one has no test."""
    frame, start = tracer.frame, tracer.frame.variables
    while True:
        exits = Exits()
        tracer.state.mask, frame.variables = UNTAKEN, dict(start)
        run_turn(tracer, exits, turn)
        widened = widened_start(tracer, names, start)
        if not widened:
            break
        start = {**start, **widened}
    if not endless:
        exits.breaks.add(UNTAKEN, {**frame.variables, **start})
    join(tracer, exits.breaks, UNTAKEN, none_left=True)


def checkpoint(tracer: Tracer) -> Action:
    """A function that undoes what has been traced since."""
    frame, undo = tracer.frame, tracer.state.checkpoint()
    variables, returns = dict(frame.variables), frame.returns.copy()

    def restore() -> None:
        undo()
        frame.variables, frame.returns = dict(variables), returns.copy()

    return restore


def succeeds(tracer: Tracer, action: Action) -> bool:
    restore = checkpoint(tracer)
    try:
        action()
    except LimitError:
        raise
    except TraceError:
        restore()
        return False
    return True
