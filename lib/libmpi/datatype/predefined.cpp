// The predefined datatypes.
#include "libmpi/datatype/elements.h"
#include "libmpi/datatype/kernels.h"

namespace barempi::mpi {

constinit std::array<uint8_t, 256> dense_sizes{};

namespace {

class Table {
  public:
    Table() {
        for (const Element& each : all_elements()) {
            add(each.handle, each.name, layout_of(each), each.kernel_for).external = each.external;
        }
        add(MPI_LB, "MPI_LB", {.has_lb = true}, kernels::opaque<char>);
        add(MPI_UB, "MPI_UB", {.has_ub = true}, kernels::opaque<char>);

        // external32 is narrower than these three.
        narrow(MPI_LONG, {4, 1, ExternalForm::Kind::signed_integer});
        narrow(MPI_UNSIGNED_LONG, {4});
        narrow(MPI_WCHAR, {2});
        at(MPI_LONG_INT)->external_size = 8;
    }

    Datatype* find(MPI_Datatype handle) {
        return address_of(handle) - first_datatype < types_.size() ? at(handle).get() : nullptr;
    }

  private:
    using KernelFor = Kernel (*)(MPI_Op);

    std::shared_ptr<Datatype>& at(MPI_Datatype handle) {
        return types_[address_of(handle) - first_datatype];
    }

    Datatype& add(MPI_Datatype handle, const char* name, Layout layout, KernelFor kernel_for) {
        Datatype& type = *(at(handle) = std::make_shared<Datatype>(std::move(layout)));
        type.name = name;
        type.is_committed = true;
        type.predefined = handle;
        type.kernel_for = kernel_for;
        type.uniform = &type;
        dense_sizes[address_of(handle) - first_datatype] = type.is_dense() ? type.size : 0;
        return type;
    }

    Layout layout_of(const Element& element) {
        if (element.value) {
            return Layout::of(
                {{0, 1, at(element.value)}, {element.index_offset, 1, at(element.index)}}, true);
        }
        return {.size = element.size,
                .ub = element.size,
                .true_ub = element.size,
                .alignment = element.alignment,
                .basic_count = 1,
                .external_size = element.size};
    }

    void narrow(MPI_Datatype handle, ExternalForm form) {
        at(handle)->external = form;
        at(handle)->external_size = form.size;
    }

    std::array<std::shared_ptr<Datatype>, 256> types_;
};

} // namespace

Datatype* find_predefined(MPI_Datatype handle) {
    static Table& table = *new Table; // A program's own destructors may still use MPI.
    return table.find(handle);
}

} // namespace barempi::mpi
