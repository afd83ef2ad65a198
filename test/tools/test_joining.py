"""Which files the build joins into one unit."""

import pytest

from joining import MOST_FILES, text_of, units


@pytest.fixture
def join(tmp_path):
    def run(*texts):
        paths = [tmp_path / f"{number}.cpp" for number in range(len(texts))]
        for path, text in zip(paths, texts):
            path.write_text(text)
        return units(paths)
    return run


def private(text):
    return f"namespace {{\n{text}\n}} // namespace\n"


@pytest.mark.parametrize("one, other, count", [
    (private("int f(int) {\n    int local = 0;\n}"), private("int g() {\n    int local;\n}"), 1),
    (private("int f(int);"), private("[[noreturn]] void f(long);"), 2),
    (private("int f(int);"), "int g() {\n    return f(1);\n}", 2),
    (private("int f(int);"), "int g() {\n    return x.f(1) + other::f(1);\n}", 1),
    (private("constexpr size_t limit = 1;"), private("std::array<int, 2> limit{};"), 2),
    (private("struct Entry {\n};"), private("enum class Entry : int {};"), 2),
    (private("using Kind = A::Kind;"), private("using Kind = A::Kind;"), 1),
    (private("using Kind = A::Kind;"), private("using Kind = B::Kind;"), 2),
    (private("enum A {\n    on = 1,\n    off,\n};"), private("enum B : int { off };"), 2),
    (private("enum class A { off };"), private("enum B : int { off };"), 1),
    (private("using sys::write;"), private("constexpr int write = 1;"), 2),
    ("static int count;\n", "static long count = 0;\n", 2),
])
def test_files_are_joined_unless_their_private_names_clash(join, one, other, count):
    assert len(join(one, other)) == count


def test_a_unit_has_a_limit(join):
    assert [len(unit) for unit in join(*[""] * (MOST_FILES + 1))] == [MOST_FILES, 1]


def test_a_macro_ends_with_its_file(join):
    unit, = join("#define CALL(x) x\n", "")
    assert text_of(unit).splitlines()[1] == "#undef CALL"
