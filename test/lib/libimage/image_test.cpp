// What the core server makes a process from: ELF files and the boot archive.
#include "libimage/archive_builder.h"
#include "libimage/elf.h"

#include <elf.h>
#include <gtest/gtest.h>
#include <random>

namespace barempi::image {
namespace {

struct TinyElf {
    Elf64_Ehdr header{{0x7f, 'E', 'L', 'F', ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
                      ET_EXEC,
                      EM_X86_64,
                      EV_CURRENT,
                      0x400100,
                      sizeof(Elf64_Ehdr),
                      0x200,
                      0,
                      sizeof(Elf64_Ehdr),
                      sizeof(Elf64_Phdr),
                      2,
                      sizeof(Elf64_Shdr),
                      1,
                      0};
    Elf64_Phdr code{PT_LOAD, PF_R | PF_X, 0, 0x400000, 0, 0x180, 0x180, 0x1000};
    Elf64_Phdr data{PT_LOAD, PF_R | PF_W, 0x180, 0x401180, 0, 0x40, 0x5000, 0x1000};
    std::array<std::byte, 0x200> rest{};
};

template <typename Change> ElfError error_after(Change change) {
    TinyElf elf;
    change(elf);
    const auto program = parse_elf(bytes_of(elf));
    EXPECT_FALSE(program);
    return program.error();
}

TEST(Elf, FindsSegmentsEntryAndWhereTheSymbolsBegin) {
    const auto program = parse_elf(bytes_of(TinyElf{}));
    ASSERT_TRUE(program);
    EXPECT_EQ(program->entry, 0x400100);
    EXPECT_EQ(program->headers_address, 0x400040);
    EXPECT_EQ(program->loaded_file_size, 0x1c0);
    ASSERT_EQ(program->segments().size(), 2);
    EXPECT_EQ(program->segments()[0].access, sys::Access::read_execute);
    EXPECT_EQ(program->segments()[1].access, sys::Access::read_write);
    EXPECT_EQ(program->segments()[1].pages(), (Range{0x401000, 0x407000}));
}

TEST(Elf, NamesWhatIsWrong) {
    EXPECT_EQ(parse_elf(text_bytes("#!/bin/sh\n")).error(), ElfError::script);
    EXPECT_EQ(parse_elf({}).error(), ElfError::not_elf);
    EXPECT_EQ(error_after([](auto& e) { e.header.e_ident[EI_CLASS] = ELFCLASS32; }),
              ElfError::not_64_bit);
    EXPECT_EQ(error_after([](auto& e) { e.header.e_type = ET_REL; }), ElfError::not_executable);
    EXPECT_EQ(error_after([](auto& e) {
                  e.data.p_type = PT_INTERP;
                  e.data.p_filesz = UINT64_MAX;
              }),
              ElfError::truncated);
    EXPECT_EQ(error_after([](auto& e) { e.data.p_offset = UINT64_MAX; }), ElfError::truncated);
    EXPECT_EQ(error_after([](auto& e) { e.data.p_vaddr = 0x400800; }), ElfError::malformed);
    EXPECT_EQ(error_after([](auto& e) { e.data.p_memsz = UINT64_MAX; }), ElfError::malformed);
    EXPECT_EQ(error_after([](auto& e) { e.data.p_vaddr = sys::layout::liblinux.begin; }),
              ElfError::malformed);
    EXPECT_EQ(error_after([](auto& e) { e.header.e_entry = 0x401180; }), ElfError::malformed);
}

TEST(Elf, EveryCutIntoWhatIsLoadedIsTruncation) {
    const TinyElf elf;
    for (size_t size = SELFMAG; size < 0x1c0; size++) {
        const std::vector<std::byte> cut(bytes_of(elf).begin(), bytes_of(elf).begin() + size);
        ASSERT_EQ(parse_elf(cut).error(), ElfError::truncated) << size;
    }
}

TEST(Elf, WhateverIsAcceptedStaysInItsFileAndItsAddresses) {
    std::mt19937 random(1);
    int accepted = 0;
    for (int round = 0; round < 20'000; round++) {
        TinyElf elf;
        for (int flips = 0; flips < 3; flips++) {
            mutable_bytes_of(elf)[random() % offsetof(TinyElf, rest)] =
                static_cast<std::byte>(random() >> random() % 32);
        }
        if (const auto program = parse_elf(bytes_of(elf))) {
            accepted++;
            for (const Segment& segment : program->segments()) {
                ASSERT_TRUE(segment.file.begin <= segment.file.end &&
                            segment.file.end <= sizeof elf);
                ASSERT_TRUE(segment.memory.begin < segment.memory.end &&
                            sys::layout::program.covers(segment.pages()));
            }
        }
    }
    EXPECT_GT(accepted, 1'000);
}

TEST(Archive, GivesBackItsFilesOnPageBoundariesAndRefusesACut) {
    const ArchiveFiles files{{"empty", {}},
                             {"bin/x", std::vector<std::byte>(5'000, std::byte{7})},
                             {"key", {std::byte{1}}}};
    const auto bytes = build_archive(files);
    const auto archive = Archive::open(bytes);
    ASSERT_TRUE(archive);
    for (const auto& [name, content] : files) {
        EXPECT_TRUE(std::ranges::equal(*archive->find(name), content));
        EXPECT_EQ((archive->find(name)->data() - bytes.data()) % sys::page_size, 0);
    }
    EXPECT_FALSE(archive->find("bin"));
    EXPECT_FALSE(Archive::open(Bytes(bytes).first(bytes.size() - 1)));
}

} // namespace
} // namespace barempi::image
