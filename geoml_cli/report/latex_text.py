"""Users' text in a form that pdfLaTeX prints with no further package."""

import re
import unicodedata

from geoml_cli.text import printable

_GREEK = """
αalpha βbeta γgamma δdelta εvarepsilon ϵepsilon ζzeta ηeta θtheta ϑvartheta ιiota κkappa λlambda
μmu νnu ξxi πpi ρrho σsigma ςvarsigma τtau υupsilon φvarphi ϕphi χchi ψpsi ωomega ΓGamma ΔDelta
∆Delta ΘTheta ΛLambda ΞXi ΠPi ΣSigma ΥUpsilon ΦPhi ΨPsi ΩOmega
"""
_SIGNS = """
≥geq ≧geq ⩾geq ≤leq ≦leq ⩽leq ≠neq ≈approx ≡equiv ∼sim 〜sim ≪ll ≫gg ±pm ∓mp ×times ÷div ·cdot
⋅cdot ∙cdot •bullet ∞infty √surd ∝propto ∂partial ∇nabla ∑Sigma ∠angle ⊥perp ∥parallel ∈in
→rightarrow ←leftarrow ↑uparrow ↓downarrow ↔leftrightarrow △triangle ∅emptyset ⌀oslash
"""
_FORMS = (
    {mark: "\\" + mark for mark in "&%$#_{}"}
    # After the end of a row, these would be read as its options.
    | {mark: f"{{{mark}}}" for mark in "[]*"}
    # Each entry above is a character, then its command.
    | {entry[0]: f"$\\{entry[1:]}$" for entry in (_GREEK + _SIGNS).split()}
    | dict(zip("ΑΒΕΖΗΙΚΜΝΟΡΤΧο", "ABEZHIKMNOPTXo", strict=True))
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "`": r"\textasciigrave{}",
        "°": r"$^\circ$",
        "′": "$'$",
        "−": "$-$",
        "⁄": "/",
        "∕": "/",
    }
)
# Signs that LaTeX reads as they are.
_KNOWN = "–—‘’“”‰€£¥§©®"
_SCRIPTS = {"<super>": r"\textsuperscript", "<sub>": r"\textsubscript"}


def latex_text(text: object) -> str:
    characters = unicodedata.normalize("NFC", printable(text))
    return re.sub("-(?=-)", "-{}", "".join(map(_character, characters)))


def _character(character: str) -> str:
    if character in _FORMS:
        return _FORMS[character]
    # Ⅳ is IV, ℃ is °C, and ³ is a raised 3.
    kind, _, codes = unicodedata.decomposition(character).partition(" ")
    if kind.startswith("<"):
        plain = "".join(_character(chr(int(code, 16))) for code in codes.split())
        if kind == "<fraction>":
            return f" {plain}"
        return f"{_SCRIPTS[kind]}{{{plain}}}" if kind in _SCRIPTS else plain
    is_chinese_mark = "\u3000" <= character <= "\u303f"
    if character.isascii() or character.isalpha() or is_chinese_mark or character in _KNOWN:
        return character
    # Its code, as figures show a character that no font has.
    return f"{{[}}{ord(character):04X}{{]}}"
