"""Turn a training loop into a function that makes one pass from given weights and data."""

import ast
from collections.abc import Iterator, Sequence
from copy import deepcopy
from types import FunctionType

from nnviz.code_check.loader import is_constant_assignment
from nnviz.code_check.program import Program, Unit, create_function_node, list_names
from nnviz.code_check.roles import Role, infer_role
from nnviz.i18n import _

WEIGHT_ROLES = (Role.WEIGHT, Role.BIAS, Role.PARAMETERS)
_SETTING_ROLES = (Role.EXAMPLE_COUNT, Role.LAMBDA, Role.LEARNING_RATE)
_MIN_EPOCH_LITERAL = 20  # a shorter loop may run over the layers


def get_variable_name(target: ast.expr) -> str:
    """Return "W" for `W`, `self.W` and `W[0]`."""
    while isinstance(target, ast.Subscript):
        target = target.value
    return target.id if isinstance(target, ast.Name) else getattr(target, "attr", "")


def list_updates(node: ast.AST) -> Iterator[tuple[ast.stmt, str]]:
    """Yield each statement such as `W -= step` or `W = W - step`, with the variable's name."""
    for item in ast.walk(node):
        if isinstance(item, ast.AugAssign):
            yield item, get_variable_name(item.target)
        elif isinstance(item, ast.Assign) and isinstance(item.value, ast.BinOp | ast.ListComp):
            target = ast.unparse(item.targets[0])
            if any(
                isinstance(part, ast.expr) and ast.unparse(part) == target for part in ast.walk(item.value)
            ):
                yield item, get_variable_name(item.targets[0])


def has_weight_update(node: ast.AST) -> bool:
    return any(infer_role(name) in WEIGHT_ROLES for _statement, name in list_updates(node))


def _list_matrix_operands(node: ast.AST) -> set[str]:
    operands: list[ast.expr] = []
    for item in ast.walk(node):
        match item:
            case ast.BinOp(left, ast.MatMult(), right):
                operands += [left, right]
            case ast.Call(ast.Attribute(receiver, "dot" | "matmul"), arguments):
                operands += [receiver, *arguments]
            case ast.Call(ast.Name("dot" | "matmul"), arguments):
                operands += arguments
    return {operand.id for operand in operands if isinstance(operand, ast.Name)}


def _find_weights(loop: ast.stmt, earlier_names: set[str]) -> dict[str, Role]:
    """Return the roles of the variables that exist before `loop` and that it trains, in order of use."""
    updates = {name: statement for statement, name in list_updates(loop)}
    operands, assigned = _list_matrix_operands(loop), list_names(loop, ast.Store)
    roles = {}
    for name in (name for name in dict.fromkeys([*list_names(loop), *assigned]) if name in earlier_names):
        role = infer_role(name)
        if (
            role in WEIGHT_ROLES
            and role
            and (name in updates or name in assigned or role is not Role.PARAMETERS)
        ):
            roles[name] = role
        elif name in updates and name in operands:
            roles[name] = Role.WEIGHT
        elif name in updates and role is None and _is_added_to_product(name, loop):
            roles[name] = Role.BIAS
    return roles if any(name in updates or name in assigned for name in roles) else {}


def _is_added_to_product(name: str, loop: ast.stmt) -> bool:
    sums = (node for node in ast.walk(loop) if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Add))
    return any(ast.unparse(node.right) == name and _list_matrix_operands(node.left) for node in sums)


def _is_epoch_loop(statement: ast.stmt) -> bool:
    if not isinstance(statement, ast.For):
        return isinstance(statement, ast.While)
    return any(
        infer_role(get_variable_name(node)) is Role.EPOCHS
        or (
            isinstance(node, ast.Constant)
            and isinstance(node.value, int | float)
            and node.value >= _MIN_EPOCH_LITERAL
        )
        for node in (statement.target, *ast.walk(statement.iter))
        if isinstance(node, ast.expr)
    )


def find_epoch_loop(unit: Unit, program: Program) -> ast.stmt | None:
    if not any(has_weight_update(other.node) for other in program.list_reachable([unit])):
        earlier_names = set(list_names(unit.node, ast.Store))
        return next(
            (s for s in unit.node.body if _is_epoch_loop(s) and _find_weights(s, earlier_names)), None
        )
    return next(filter(_is_epoch_loop, unit.node.body), None)


def list_loop_units(program: Program) -> Iterator[Unit]:
    """Yield one pass of each training loop, whether it is in a function or at the top level."""
    for unit in program.units:
        if loop := find_epoch_loop(unit, program):
            yield _create_loop_unit(program, unit, unit.node.body[: unit.node.body.index(loop)], loop)
    for index, loop in enumerate(program.statements):
        earlier = program.statements[:index]
        if isinstance(loop, ast.For | ast.While) and _find_weights(loop, _collect_assigned_names(earlier)):
            yield _create_loop_unit(program, None, earlier, loop)


def _collect_assigned_names(statements: Sequence[ast.stmt]) -> set[str]:
    assignments = (item for item in statements if not isinstance(item, ast.FunctionDef | ast.ClassDef))
    return {name for statement in assignments for name in list_names(statement, ast.Store)}


def _find_data(loop: ast.stmt, candidates: Sequence[str], program: Program) -> dict[str, Role]:
    """Return the roles of X and y: by name, or else the first two arrays that `loop` reads."""
    names = [name for name in list_names(loop) if name in candidates]
    arrays = [
        name
        for name in names
        if getattr(program.namespace.get(name), "ndim", 0)
        or (name in program.skipped and name not in program.namespace)
    ]
    roles: dict[str, Role] = {}
    for role in (Role.X, Role.Y):
        named = [name for name in names if infer_role(name) is role]
        unnamed = [
            name
            for name in arrays
            if name not in roles and infer_role(name) not in (Role.X, Role.Y, Role.EPOCHS, *_SETTING_ROLES)
        ]
        roles |= dict.fromkeys(named or unnamed[:1], role)
    return roles


def _create_loop_unit(
    program: Program, unit: Unit | None, earlier: Sequence[ast.stmt], loop: ast.stmt
) -> Unit:
    parameters = {parameter.name: parameter for parameter in unit.parameters} if unit else {}
    earlier_names = _collect_assigned_names(earlier)
    roles = _find_weights(loop, earlier_names | parameters.keys())
    if not any(infer_role(name) is Role.X for name in parameters) and not (unit and unit.owner):
        roles |= _find_data(loop, [*(earlier_names | parameters.keys()) - roles.keys()], program)
    if unit is None:
        roles |= {
            name: role
            for name in sorted(earlier_names)
            if (role := infer_role(name)) in _SETTING_ROLES and role
        }
    body = [_create_single_pass(loop)]
    for statement in earlier[::-1]:
        targets = [get_variable_name(target) for target in getattr(statement, "targets", [])]
        names = {*list_names(statement, ast.Store), *targets}
        if names & roles.keys() or any(
            infer_role(name) in WEIGHT_ROLES for name in targets if unit and unit.owner
        ):
            continue
        needed_names = {name for item in body for name in (*list_names(item), *list_names(item, ast.Store))}
        is_needed = names & needed_names or (unit and unit.owner and isinstance(statement, ast.Assign))
        if is_needed and (unit or is_constant_assignment(statement, program.namespace)):
            body.insert(0, deepcopy(statement))
    used_names = {
        name for statement in body for name in (*list_names(statement), *list_names(statement, ast.Store))
    }
    roles = {name: role for name, role in roles.items() if name in used_names}
    own_names = [name for name in parameters if name in used_names and name not in roles]
    node = create_function_node(
        "train_once", [unit.node.args.args[0].arg] if unit and unit.needs_instance else [], body
    )
    node.args.kwonlyargs = [ast.copy_location(ast.arg(name), node) for name in (*roles, *own_names)]
    node.args.kw_defaults = [None] * len(node.args.kwonlyargs)
    source = unit.source if unit else program.source
    assert source is not None
    definitions: dict[str, FunctionType] = {}
    exec(
        compile(ast.Module([node]), str(source.path), "exec"),
        unit.namespace if unit else program.namespace,
        definitions,
    )
    function = definitions[node.name]
    function.__kwdefaults__ = {name: p.default for name, p in parameters.items() if p.default is not p.empty}
    name = unit.name if unit else _("training loop")
    return Unit(
        name, function, node, source, unit.owner if unit else None, bool(unit and unit.is_static), roles, True
    )


class _PrintRemover(ast.NodeTransformer):
    def visit_Expr(self, node: ast.Expr) -> ast.stmt:
        return ast.copy_location(ast.Pass(), node) if ast.unparse(node).startswith("print(") else node


def _create_single_pass(loop: ast.stmt) -> ast.stmt:
    """Return a copy of `loop` that returns the local variables after one pass, the one with index 1."""
    copy: ast.stmt = _PrintRemover().visit(deepcopy(loop))
    assert isinstance(copy, ast.For | ast.While)
    exit_statement = ast.parse("return locals()").body[0]
    iterator = ast.parse("(1,)", mode="eval").body
    for node in (*ast.walk(exit_statement), *ast.walk(iterator)):
        ast.copy_location(node, copy.body[-1])
        vars(node)["is_generated"] = True
    copy.body.append(exit_statement)
    if isinstance(copy, ast.For) and _is_epoch_loop(loop) and isinstance(copy.target, ast.Name):
        copy.iter = iterator
    return copy
