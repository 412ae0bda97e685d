"""What the formula editor asks for as one types."""

from starlette.responses import JSONResponse, Response

from stock_assets.analyzer.formula.dialects.markers import DIALECTS
from stock_assets.analyzer.formula.fields import SHORTHANDS, all_fields
from stock_assets.analyzer.formula.functions.names import FUNCTIONS
from stock_assets.analyzer.formula.library import Library
from stock_assets.analyzer.formula.sets import expanded
from stock_assets.config.studies import KINDS
from stock_assets.config.studies.options import Shape
from stock_assets.datasets import factors, technical
from stock_assets.text.errors import StockAssetsError
from stock_assets.text.messages import Message, translated
from stock_assets.web.workbench import PageRequest


def words(request: PageRequest) -> Response:
    """Lists each word with how it is written, and what it means."""
    user_factors = request.opened.settings.factors
    entries = {name: (f"{name}({function.parameters})", function.description) for name, function in FUNCTIONS.items()}
    entries |= {name: (name, field.description) for name, field in all_fields().items()}
    entries |= {
        name: (name, f"= {formula}")
        for name, formula in (SHORTHANDS | technical.DATASET.formulas | user_factors).items()
    }
    entries |= {c.name: (c.name, c.description) for c in factors.DATASET.columns if c.formula}
    entries |= {marker: (marker, Message("Read the formula as this source means it")) for marker in DIALECTS}
    return JSONResponse(
        [
            {
                "text": name,
                "usage": usage,
                "detail": translated(Message(meaning), request.language),
            }
            for name, (usage, meaning) in entries.items()
        ]
    )


def _shape(role: str) -> Shape:
    """A role names a kind of study and one of its options, as in `screen.formula`."""
    kind, _, name = role.partition(".")
    traits = KINDS[kind].options().get(name) if kind in KINDS else None
    return traits.shape if traits else "formula"


def check(request: PageRequest) -> Response:
    text = request.given.get("text", "")
    role = request.given.get("role", "")
    user_factors = request.opened.settings.factors
    swept = [line.partition("=")[0].strip() for line in request.given.get("sweep", "").splitlines() if "=" in line]
    try:
        library = Library({**user_factors, **dict.fromkeys(swept, 5)})
        if _shape(role) == "formulas":
            lines = [line.strip() for line in text.splitlines() if line.strip()]
            for formula in expanded(dict(zip(lines, lines, strict=True)), user_factors).values():
                library.parse(formula)
        elif text.strip() not in {name for named in request.opened.settings.studies.values() for name in named}:
            (library.condition if _shape(role) == "condition" else library.parse)(text)
    except StockAssetsError as error:
        return JSONResponse({"error": translated(str(error), request.language), "cautions": []})
    return JSONResponse(
        {
            "error": None,
            "cautions": [translated(caution, request.language) for caution in dict.fromkeys(library.cautions)],
        }
    )
