"""Writing scripts and running them."""

import json
from pathlib import Path
from textwrap import dedent

import stock_assets
from stock_assets_tests.support.trading import FREE, reconcile

EXAMPLES = Path(stock_assets.__file__).parent / "examples" / "scripts"
_ASKING = """
import json
from jqfactor import get_factor_values
from jqlib.technical_analysis import MA

def initialize(context):
{schedule}

def tell(*values):
    for value in values:
        print(json.dumps(np.asarray(value).tolist(), default=str))
"""


def write_script(bench, text):
    return bench.write("strategy.py", dedent(text))


def run_script(bench, text, **options):
    path = text if isinstance(text, Path) else write_script(bench, text)
    result = bench.connect().backtest(path, **{"details": False} | FREE | options)
    reconcile(result)
    return result


def assert_answers(bench, day, expected, **options):
    """`expected` has, for each time of day, a script's expressions and their values. They are asked in order."""
    calls = [
        f"    run_daily(lambda context: tell({', '.join(questions)}), '{time}')" for time, questions in expected.items()
    ]
    result = run_script(bench, _ASKING.format(schedule="\n".join(calls)), start=day, end=day, **options)
    told = (json.loads(text, parse_float=lambda number: round(float(number), 6)) for text in result["log"].text)
    answers = {time: {question: next(told) for question in questions} for time, questions in expected.items()}
    for time in expected:
        for question, value in expected[time].items():
            assert answers[time][question] == value, f"At {time}, {question} is {answers[time][question]}"
    return result
