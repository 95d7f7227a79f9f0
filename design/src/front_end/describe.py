"""Elaborates a design with slang, and describes its signals. A request and its answer are JSON on the standard streams.

`mod.rs` beside this file has the types of both. tracefab runs this text with `python -c`.
"""

import json
import re
import sys
from collections.abc import Callable
from importlib import metadata
from pathlib import Path
from typing import Any

import pyslang
from pyslang import ast, parsing, syntax

OLDEST_VERSION = 12

Kind = ast.SymbolKind
Json = dict[str, Any]

# What other tools let pass, and cells that have no source.
LENIENCY = [
    "AllowHierarchicalConst",
    "RelaxEnumConversions",
    "AllowUseBeforeDeclare",
    "RelaxStringConversions",
    "AllowTopLevelIfacePorts",
    "AllowMergingAnsiPorts",
    "IgnoreUnknownModules",
    "DisableInstanceCaching",
]
# What Yosys's own Verilog reader refuses or misreads.
BEYOND_READ_VERILOG = [
    "PackageDeclaration",
    "InterfaceDeclaration",
    "StructType",
    "UnionType",
    "AssignmentPatternExpression",
    "InsideExpression",
    "ReturnStatement",
    "TypeParameterDeclaration",
    "StreamingConcatenationExpression",
]
# A buffered or gated clock is still the same clock. These tell such cells, their ports, and a clock from an enable.
CLOCK_BUFFER = re.compile(r"^(I?BUFG|IBUF|SB_GB|DCCA?)$", re.IGNORECASE)
CLOCK_GATE = re.compile(r"(clk|clock).*gat|^BUFGCE$", re.IGNORECASE)
CLOCK_CELL_INPUTS = {"clk_i", "clk", "I", "CLKI", "USER_SIGNAL_TO_GLOBAL_BUFFER"}
CLOCK_CELL_OUTPUTS = {"clk_o", "O", "CLKO", "GLOBAL_BUFFER_OUTPUT"}
CLOCK_NAME = re.compile(r"(?!.*(en|gate)).*(clk|clock)", re.IGNORECASE)
RESET_NAME = re.compile(r"rst|reset", re.IGNORECASE)


def visit(node: Any, handlers: dict[Any, Callable[[Any], Any]]) -> None:
    node.visit(lookup_table=handlers)


def named(expression: Any) -> Any:
    """The symbol that an expression is, if it is no more than a name."""
    while expression is not None and expression.kind == ast.ExpressionKind.Conversion:
        expression = expression.operand
    is_name = expression is not None and expression.kind in (
        ast.ExpressionKind.NamedValue,
        ast.ExpressionKind.HierarchicalValue,
    )
    return behind_modport(expression.symbol) if is_name else None


def copied(expression: Any) -> Any:
    """The symbol that an expression repeats: itself if it is a name, or the clock in `clk & enable`."""
    is_binary = expression is not None and expression.kind == ast.ExpressionKind.BinaryOp
    if not is_binary or expression.op not in (ast.BinaryOperator.BinaryAnd, ast.BinaryOperator.LogicalAnd):
        return named(expression)
    operands = [named(expression.left), named(expression.right)]
    return next((symbol for symbol in operands if symbol is not None and CLOCK_NAME.match(symbol.name)), None)


def tested_level(condition: Any) -> tuple[Any, bool]:
    """The symbol that a condition such as `r`, `!r` or `r == 0` tests, and its level when the condition holds."""
    while condition.kind == ast.ExpressionKind.Conversion:
        condition = condition.operand
    if condition.kind == ast.ExpressionKind.UnaryOp:
        is_negation = condition.op in (ast.UnaryOperator.LogicalNot, ast.UnaryOperator.BitwiseNot)
        return named(condition.operand) if is_negation else None, False
    if condition.kind == ast.ExpressionKind.BinaryOp:
        value = condition.right.constant if condition.op == ast.BinaryOperator.Equality else None
        return (None, False) if value is None else (named(condition.left), value.isTrue())
    return named(condition), True


def reads_a_signal(branch: Any) -> bool:
    """Whether a statement assigns anything but constants, as a reset's branch does not."""
    read: list[Any] = []
    of_names = {ast.ExpressionKind.NamedValue: lambda name: read.append(name.symbol.kind)}
    visit(branch, {ast.ExpressionKind.Assignment: lambda assignment: visit(assignment.right, of_names)})
    return Kind.Net in read or Kind.Variable in read


def behind_modport(symbol: Any) -> Any:
    return symbol.internalSymbol if symbol is not None and symbol.kind == Kind.ModportPort else symbol


def targets(left: Any) -> list[Any]:
    """The symbols that an assignment to this expression writes."""
    if left.kind == ast.ExpressionKind.Concatenation:
        return [symbol for operand in left.operands for symbol in targets(operand)]
    symbol = behind_modport(left.getSymbolReference())
    return [] if symbol is None else [symbol]


def value_of(symbol: Any) -> Any:
    """The value of a parameter or a label, if it is an integer with no X or Z."""
    value = symbol.value.value if symbol.kind in (Kind.Parameter, Kind.EnumValue) else None
    return value if isinstance(value, pyslang.SVInt) and not value.hasUnknown else None


def decimal(value: Any) -> str:
    return str(value.toString(pyslang.LiteralBase.Decimal, False))


def spelt(name: str) -> str:
    """A name as Verilog must have it."""
    return name if name[0] != "$" and name.replace("$", "_").isidentifier() else f"\\{name} "


def shape(declared: Any) -> Json:
    actual = declared.canonicalType
    if actual.kind in (Kind.PackedArrayType, Kind.FixedSizeUnpackedArrayType):
        bounds = {"left": actual.range.left, "right": actual.range.right}
        if actual.isPackedArray and actual.elementType.isScalar:
            return {"vector": {**bounds, "signed": actual.isSigned}}
        return {"array": {**bounds, "packed": actual.isPackedArray, "element": shape(actual.elementType)}}
    if actual.isEnum:
        values = [(member.name, value_of(member)) for member in actual]
        labels = [(name, decimal(value)) for name, value in values if value is not None]
        return {"enum": {"name": declared.name, "base": shape(actual.baseType), "labels": labels}}
    if actual.isStruct or actual.isPackedUnion:
        fields = [member for member in actual if member.kind == Kind.Field]
        members = [
            {"name": spelt(field.name), "offset": field.bitOffset, "shape": shape(field.type)} for field in fields
        ]
        return {"struct": {"packed": actual.isIntegral, "union": actual.isPackedUnion, "members": members}}
    if actual.isIntegral:
        return {"vector": {"left": actual.bitWidth - 1, "right": 0, "signed": actual.isSigned}}
    return {"other": str(actual)}


def black_box(instance: Any, driven: set[Any]) -> Json:
    def port(name: str, connection: Any) -> Json:
        value = getattr(connection, "expr", None)
        symbol = None if value is None else behind_modport(value.getSymbolReference())
        is_open = value is None or value.kind == ast.ExpressionKind.EmptyArgument
        is_net = symbol is not None and symbol.kind == Kind.Net
        is_free = symbol is not None and symbol.kind == Kind.Variable and symbol not in driven
        bits = 0 if value is None else value.type.bitWidth
        return {"name": spelt(name), "bits": bits, "is_output": None if is_open or is_net else is_free}

    assignment = instance.syntax.parent.parameters
    named_kind = syntax.SyntaxKind.NamedParamAssignment
    settings = [entry for entry in assignment.parameters if entry.kind == named_kind] if assignment else []
    return {
        "module": spelt(instance.definitionName),
        "parameters": [spelt(setting.name.valueText) for setting in settings],
        "ports": [
            port(name, connection) for name, connection in zip(instance.portNames, instance.portConnections) if name
        ],
    }


def has_inout(body: Any) -> bool:
    return any(getattr(port, "direction", None) == ast.ArgumentDirection.InOut for port in body.portList)


def driven_variables(top: Any) -> set[Any]:
    driven = set()
    handlers = {
        ast.ExpressionKind.Assignment: lambda node: driven.update(targets(node.left)),
        Kind.Port: lambda port: driven.add(port.internalSymbol if port.direction == ast.ArgumentDirection.In else None),
        Kind.Variable: lambda variable: driven.add(None if variable.initializer is None else variable),
    }
    visit(top, handlers)
    return driven


class Walk:
    """One pass over the hierarchy."""

    def __init__(self) -> None:
        self.paths: dict[Any, str] = {}
        self.signals: list[Any] = []
        self.constants: dict[str, Json] = {}
        self.interface_ports: dict[str, Any] = {}
        self.black_boxes: dict[str, Any] = {}
        self.modules: set[str] = set()
        self.with_inout: list[str] = []
        self.buffer_outputs: list[Any] = []
        # A symbol for each `if` that resets registers, with the level at which it does.
        self.resets: list[tuple[Any, bool]] = []
        # For a symbol: the one that it copies, the one that clocks it, and the constants that a `case` tests it for.
        self.copies: dict[Any, Any] = {}
        self.clocks: dict[Any, Any] = {}
        self.states: dict[Any, dict[str, str]] = {}

    def scope(self, scope: Any, prefix: str) -> None:
        for member in scope:
            kind = member.kind
            if kind == Kind.Net or kind == Kind.Variable:
                self.paths[member] = prefix + spelt(member.name)
                self.signals.append(member)
                if kind == Kind.Net:
                    self.copy(member, copied(member.initializer))
            elif kind == Kind.ContinuousAssign and not member.assignment.bad:
                self.copy(named(member.assignment.left), copied(member.assignment.right))
            elif kind == Kind.ProceduralBlock:
                self.process(member.body)
            elif kind == Kind.Parameter or kind == Kind.TransparentMember:
                self.constant(member, prefix)
            elif kind == Kind.InterfacePort:
                self.interface_ports[prefix + spelt(member.name)] = member.connection[0]
            elif kind == Kind.UninstantiatedDef and member.name:
                self.black_boxes[prefix + spelt(member.name)] = member
                self.clock_cell(member)
            elif kind == Kind.GenerateBlock or kind == Kind.GenerateBlockArray:
                self.block(member, prefix + spelt(member.externalName))
            elif (kind == Kind.Instance or kind == Kind.InstanceArray) and member.name:
                self.block(member, prefix + spelt(member.name))

    def block(self, block: Any, path: str) -> None:
        self.paths[block] = path
        if block.kind == Kind.Instance:
            self.modules.add(block.body.name)
            self.connections(block)
            if has_inout(block.body):
                self.with_inout.append(f"{path}.")
            self.scope(block.body, f"{path}.")
        elif block.kind == Kind.InstanceArray:
            for index, element in enumerate(block.elements, block.range.lower):
                self.block(element, f"{path}[{index}]")
        elif block.kind == Kind.GenerateBlockArray:
            for entry in block.entries:
                self.block(entry, f"{path}[{decimal(entry.arrayIndex)}]")
        elif block.kind == Kind.GenerateBlock and not block.isUninstantiated:
            self.scope(block, f"{path}.")

    def constant(self, symbol: Any, prefix: str) -> None:
        value = value_of(symbol.wrapped if symbol.kind == Kind.TransparentMember else symbol)
        if value is not None:
            entry = {"bits": value.bitWidth, "signed": value.isSigned, "value": decimal(value)}
            self.constants[prefix + symbol.name] = entry

    def connections(self, instance: Any) -> None:
        for connection in instance.portConnections:
            port, outside = connection.port, connection.expression
            if port.kind != Kind.Port or outside is None:
                continue
            if outside.kind == ast.ExpressionKind.Assignment:
                self.copy(named(outside.left), port.internalSymbol)
            else:
                self.copy(port.internalSymbol, named(outside))

    def clock_cell(self, instance: Any) -> None:
        is_buffer = CLOCK_BUFFER.search(instance.definitionName)
        if is_buffer or CLOCK_GATE.search(instance.definitionName):
            ports = {
                name: named(getattr(port, "expr", None))
                for name, port in zip(instance.portNames, instance.portConnections)
            }
            for output in CLOCK_CELL_OUTPUTS & ports.keys():
                if is_buffer:
                    self.buffer_outputs.append(ports[output])
                for source in CLOCK_CELL_INPUTS & ports.keys():
                    self.copy(ports[output], ports[source])

    def copy(self, target: Any, source: Any) -> None:
        if target is not None and source is not None:
            self.copies[target] = source

    def process(self, body: Any) -> None:
        edges: list[Any] = []
        tested: list[Any] = []

        def edge(event: Any) -> None:
            if event.edge in (ast.EdgeKind.PosEdge, ast.EdgeKind.NegEdge):
                edges.append(named(event.expr))

        def assigned(assignment: Any) -> None:
            self.clocks.update(dict.fromkeys(targets(assignment.left), edges[0]))

        if body.kind == ast.StatementKind.Timed:
            visit(body.timing, {ast.TimingControlKind.SignalEvent: edge})
        if len(edges) > 1:
            # An asynchronous reset is tested in the block, and the clock is not.
            visit(body.stmt, {ast.ExpressionKind.NamedValue: lambda name: tested.append(name.symbol)})
            edges = [edge for edge in edges if edge not in tested]
        of_registers = {ast.ExpressionKind.Assignment: assigned, ast.StatementKind.Conditional: self.reset} if edges else {}
        visit(body, {ast.StatementKind.Case: self.case, **of_registers})

    def reset(self, statement: Any) -> None:
        symbol, level = tested_level(statement.conditions[0].expr)
        if symbol is None or not RESET_NAME.search(symbol.name):
            return
        if not reads_a_signal(statement.ifTrue):
            self.resets.append((symbol, level))
        elif statement.ifFalse is not None and not reads_a_signal(statement.ifFalse):
            self.resets.append((symbol, not level))

    def case(self, statement: Any) -> None:
        subject = named(statement.expr)
        labels = [named(label) for item in statement.items for label in item.expressions] if subject is not None else []
        for label in labels:
            if label is not None and (value := value_of(label)) is not None:
                self.states.setdefault(subject, {})[label.name] = decimal(value)

    def drivers(self, symbol: Any) -> list[Any]:
        """This symbol, then each that drives the one before through a port or a plain assignment."""
        chain = [symbol]
        while chain[-1] in self.copies and self.copies[chain[-1]] not in chain:
            chain.append(self.copies[chain[-1]])
        return chain

    def origin(self, symbol: Any) -> Any:
        return self.drivers(symbol)[-1] if symbol in self.copies else symbol

    def described(self, top: Any) -> Json:
        numbers = {symbol: number for number, symbol in enumerate(self.signals)}
        signals = []
        for number, symbol in enumerate(self.signals):
            origin = self.origin(symbol)
            signals.append(
                {
                    "path": self.paths[symbol],
                    "shape": shape(symbol.type),
                    "origin": numbers.get(origin, number),
                    "clock": numbers.get(self.origin(self.clocks.get(origin))),
                    "states": list(self.states.get(symbol, {}).items()),
                }
            )
        ports = self.interface_ports.items()
        driven = driven_variables(top) if self.black_boxes else set()
        buffered = sorted((output for output in self.buffer_outputs if output in numbers), key=lambda it: len(self.drivers(it)))
        resets = [(numbers.get(self.origin(symbol)), level) for symbol, level in self.resets]
        return {
            "signals": signals,
            "buffered_clocks": {signals[numbers[output]]["origin"]: numbers[output] for output in buffered},
            "resets": [reset for reset in resets if reset[0] is not None],
            "with_inout": [""] * has_inout(top) + self.with_inout,
            "constants": self.constants,
            "interface_ports": {path: self.paths[target] for path, target in ports if target in self.paths},
            "black_boxes": {path: black_box(instance, driven) for path, instance in self.black_boxes.items()},
        }


def top_port(compilation: Any, port: Any) -> Json:
    if port.kind != Kind.Port:
        return {"name": port.name, "direction": "", "shape": {"other": "an interface"}, "attributes": []}
    direction = {ast.ArgumentDirection.In: "input", ast.ArgumentDirection.Out: "output"}.get(port.direction, "inout")
    attributes = [str(attribute.syntax).strip() for attribute in compilation.getAttributes(port)]
    return {"name": spelt(port.name), "direction": direction, "shape": shape(port.type), "attributes": attributes}


def parse(request: Json, version: Any) -> tuple[Any, list[Any]]:
    """The syntax tree, and its errors."""
    lexer, preprocessor = parsing.LexerOptions(), parsing.PreprocessorOptions()
    lexer.languageVersion = preprocessor.languageVersion = version
    preprocessor.predefines = ["SYNTHESIS", *request["defines"]]
    preprocessor.additionalIncludePaths = request["include"]
    tree = syntax.SyntaxTree.fromFiles(request["files"], pyslang.SourceManager(), pyslang.Bag([lexer, preprocessor]))
    # A top that includes the core's instantiation is read before that file exists.
    errors = [error for error in tree.diagnostics if error.isError()]
    return tree, [error for error in errors if not any(str(word).endswith("_inst.vh") for word in error.args)]


def first_error(tree: Any, errors: list[Any]) -> str | None:
    lines = pyslang.DiagnosticEngine.reportAll(tree.sourceManager, errors[:1]).splitlines()
    return next((re.sub(" (error|warning):", "", line) for line in lines if re.search("(error|warning):", line)), None)


def faults(compilation: Any, used: set[str]) -> list[Any]:
    """The errors of elaboration, but for those in files that have none of the modules that are `used`."""
    modules = [(module.name, module.location.buffer.id) for module in compilation.getDefinitions()]
    idle_files = {file for _, file in modules} - {file for name, file in modules if name in used}
    found = (it for it in compilation.getSemanticDiagnostics() if it.location.buffer.id not in idle_files)
    return [it for it in found if it.isError() or it.code == pyslang.Diags.DuplicateDefinition]


def packages_first(files: list[str]) -> list[str]:
    """The files, with each package before its first use. slang takes any order, and other tools do not."""
    texts = {file: Path(file).read_text(errors="replace") for file in files}
    homes = {name: file for file in files for name in re.findall(r"^\s*package\s+(\w+)", texts[file], re.MULTILINE)}
    ordered: list[str] = []

    def place(file: str) -> None:
        if (text := texts.pop(file, None)) is not None:
            for name in dict.fromkeys(re.findall(r"\b(\w+)::", text)):
                place(homes.get(name, file))
            ordered.append(file)

    for file in files:
        place(file)
    return ordered


def describe(request: Json) -> Json:
    tree, errors = parse(request, pyslang.LanguageVersion.v1800_2023)
    is_verilog_2005 = bool(errors)
    if is_verilog_2005:
        # Older Verilog may have names such as `bit` and `do`.
        old_tree, old_errors = parse(request, pyslang.LanguageVersion.v1364_2005)
        if old_errors:
            error = first_error(tree, errors) or ""
            return without_unused_file(request, error) or {"unreadable": error}
        tree = old_tree

    options = ast.CompilationOptions()
    options.flags = ast.CompilationFlags(sum(ast.CompilationFlags[flag].value for flag in LENIENCY))
    options.defaultTimeScale = pyslang.TimeScale.fromString("1ns/1ps")
    options.topModules = {request["top"]}
    options.paramOverrides = [f"{name}={value}" for name, value in request["parameters"]]
    compilation = ast.Compilation(pyslang.Bag([options]))
    compilation.addSyntaxTree(tree)
    tops = compilation.getRoot().topInstances
    if not tops:
        return {"no_top": [module.name for module in compilation.getDefinitions()]}

    walk, top = Walk(), tops[0].body
    walk.scope(top, "")
    for package in compilation.getPackages():
        if package.name != "std":
            for member in package:
                walk.constant(member, f"{package.name}::")
    types = (signal.type.canonicalType for signal in walk.signals)
    beyond = [matrix for matrix in types if matrix.isPackedArray and not matrix.elementType.isScalar]
    visit(tree.root, {syntax.SyntaxKind[kind]: beyond.append for kind in BEYOND_READ_VERILOG})
    design = {
        **walk.described(top),
        "ports": [top_port(compilation, port) for port in top.portList],
        "parameters": [parameter.name for parameter in top.parameters if not parameter.isLocalParam],
        "files": packages_first(request["files"]) if beyond else request["files"],
        "modules": [module.name for module in compilation.getDefinitions()],
        "dialect": "system_verilog" if beyond else "verilog2005" if is_verilog_2005 else "verilog",
        "error": first_error(tree, faults(compilation, walk.modules | {top.name})),
    }
    return {"design": design}


def without_unused_file(request: Json, error: str) -> Json | None:
    """The design, if it needs nothing of the file that has `error`. A wildcard often takes in another board's files."""
    place = Path(re.split(r":\d+:\d+:", error)[0]).resolve()
    file = next((file for file in request["files"] if Path(file).resolve() == place), None)
    text = Path(file).read_text(errors="replace") if file else ""
    modules = set(re.findall(r"^\s*module\s+(\w+)", text, re.MULTILINE))
    if not modules or request["top"] in modules or re.search(r"`define|\b(endpackage|endinterface|bind)\b", text):
        return None
    answer = describe({**request, "files": [other for other in request["files"] if other != file]})
    black_boxes = answer.get("design", {}).get("black_boxes", {})
    return None if any(instance["module"] in modules for instance in black_boxes.values()) else answer


if int(metadata.version("pyslang").split(".")[0]) < OLDEST_VERSION:
    sys.exit(1)
# The tab says that this Python has the front end, whatever follows.
print("\t", flush=True)
sys.stdout.write(json.dumps(describe(json.load(sys.stdin.buffer))))
