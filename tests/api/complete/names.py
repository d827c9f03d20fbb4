"""Lists what the public headers declare, through libclang. What only nvcc sees is not listed.

A name is a tuple of words, without "tegel": ("ops", "Pool1d", "size").
"""

import functools
import re
from pathlib import Path

from clang import cindex

# Kinds go by their numbers in clang-c/Index.h, since the bindings do not know all that their libclang gives.
UNEXPOSED, ENUM, PARAMETER, NAMESPACE, CONSTRUCTOR, FRIEND, CONCEPT = 1, 5, 10, 22, 24, 603, 604
CLASSES = {2, 3, 4, 31, 32}
FUNCTIONS = {8, 21, 30, CONSTRUCTOR}
TEMPLATE_PARAMETERS = {27, 28, 29}
VARIABLES_AND_ALIASES = {6, 7, 9, 20, 35, 36, 601}

# The classes of tegel::detail whose members a program uses, and the public name that leads to each.
EXPOSED = {"Team": "Warpgroup", "TensorMap": "TmaSource", "Tiles": "tiles", "SmallFloat": "f16", "NamedLanes": "Vec"}
# And those of which a public class takes some members, by using-declarations.
LENDERS = {"Place": "Thread"}


def kind(cursor):
    return cursor._kind_id


def word(cursor):
    return cursor.spelling if cursor.spelling.startswith("operator") else cursor.spelling.partition("<")[0]


def parse(source, include):
    # An incomplete unit leaves most templates uninstantiated, which saves most of the time.
    options = cindex.TranslationUnit.PARSE_INCOMPLETE
    unit = cindex.Index.create().parse(str(source), ["-std=c++20", f"-I{include}"], options=options)
    if errors := [str(one) for one in unit.diagnostics if one.severity >= cindex.Diagnostic.Error]:
        raise SystemExit("\n".join(errors))
    return unit.cursor


@functools.cache
def contents(path):
    return Path(path).read_bytes()


def text(cursor):
    start, end = cursor.extent.start, cursor.extent.end
    return " ".join(contents(start.file.name)[start.offset : end.offset].decode().split())


def is_for_the_library(cursor):
    """Whether a function takes something that only the library can make."""
    types = (one.type.spelling for one in cursor.get_children() if kind(one) == PARAMETER)
    return any(re.search(r"\b(Trusted|Memory)\b", spelling) for spelling in types)


def declarations(scope, outer=()):
    """Yields the name and the cursor of each public declaration in a namespace, a class or an enumeration."""
    hidden = (cindex.AccessSpecifier.PRIVATE, cindex.AccessSpecifier.PROTECTED)
    for cursor in scope.get_children():
        name = (*outer, word(cursor))
        if kind(cursor) == NAMESPACE and cursor.spelling in ("detail", "hooks"):
            for inner in cursor.get_children():
                if kind(inner) in CLASSES and inner.spelling in EXPOSED:
                    members = declarations(inner, (EXPOSED[inner.spelling],))
                    yield from (member for member in members if member[0][-1] != inner.spelling)
        elif kind(cursor) == NAMESPACE:
            yield from declarations(cursor, name)
        elif kind(cursor) == FRIEND:
            yield from (((word(one),), one) for one in cursor.get_children() if kind(one) in FUNCTIONS)
        elif cursor.access_specifier in hidden or name[-1] == "" or is_for_the_library(cursor):
            continue
        elif kind(cursor) in {ENUM, *CLASSES}:
            yield name, cursor
            yield from declarations(cursor, name)
        elif kind(cursor) in {UNEXPOSED, CONCEPT, *FUNCTIONS, *VARIABLES_AND_ALIASES}:
            yield name, cursor


def public_declarations(unit):
    for cursor in unit.get_children():
        if kind(cursor) == NAMESPACE and cursor.spelling == "tegel":
            yield from declarations(cursor)


def is_spelled(name):
    """Whether a program writes this name: not so an operator, a constructor or a deduction guide."""
    return name[-1].isidentifier() and name[-1] not in name[:-1]


def is_opaque(cursor):
    """Concepts and variable templates, to which libclang 14 resolves no reference."""
    return kind(cursor) in (UNEXPOSED, CONCEPT)


def signatures(name, cursor):
    """A function's or a template's parameters, as in `ops::softmax(q, in, out, axis = -1)`, less the deduced ones.

    That comes first. After it come the shorter ones from which it may have grown, by gaining parameters with defaults.
    """

    def spell(parameter):
        default = re.search(rf"(?:\b{parameter.spelling}|\*/) = (.+)", text(parameter))
        spelling = parameter.spelling or "_"
        return f"{spelling} = {re.sub(r'.*detail::.*', '{}', default[1])}" if default else spelling

    def beginnings(parameters):
        yield ", ".join(parameters)
        if parameters and " = " in parameters[-1]:
            yield from beginnings(parameters[:-1])

    children = list(cursor.get_children())
    passed = [one for one in children if kind(one) == PARAMETER]
    deduced = set(re.findall(r"\w+", " ".join(one.type.spelling for one in passed)))
    generic = [spell(one) for one in children if kind(one) in TEMPLATE_PARAMETERS and one.spelling not in deduced]
    parameters = [spell(one) for one in passed]
    if name[-1].startswith("operator") or not name[-1].isidentifier() or is_opaque(cursor):
        return []
    # Where there is nothing to reorder and no default, the pin's calls say it all.
    if len(generic) < 2 and len(parameters) < 2 and " = " not in "".join(generic + parameters):
        return []
    return [
        "::".join(name) + (f"<{angled}>" if angled else "") + (f"({called})" if kind(cursor) in FUNCTIONS else "")
        for angled in beginnings(generic)
        for called in beginnings(parameters)
    ]


def used_names(unit, folder):
    """The names to which the files of a folder refer."""
    used = set()
    for top in unit.get_children():
        if top.location.file is None or Path(top.location.file.name).parent != folder:
            continue
        for cursor in top.walk_preorder():
            declared, name = cursor.referenced, ()
            while declared is not None and declared.semantic_parent is not None:
                if leader := (EXPOSED | LENDERS).get(word(declared)):
                    used.add((leader, *name))
                name, declared = (word(declared), *name), declared.semantic_parent
            if name[:1] == ("tegel",):
                used.add(name[1:])
    return used
