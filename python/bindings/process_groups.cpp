// What `eagerly.distributed` builds its groups from. The collectives themselves are ops.
#include <pybind11/stl.h>

#include "eagerly/dispatch/process_group.h"
#include "pybind.h"

namespace eagerly::python {

void bind_process_groups(py::module_& module) {
  py::class_<Work, std::shared_ptr<Work>>(module, "WorkHandle", py::is_final())
      .def("wait", method(&Work::wait))
      .def("is_completed", method(&Work::is_completed));
  py::class_<ProcessGroup, std::shared_ptr<ProcessGroup>>(module, "GroupHandle", py::is_final())
      .def_property_readonly("id", method(&ProcessGroup::id))
      .def_property_readonly("rank", method(&ProcessGroup::rank))
      .def_property_readonly("spans_hosts", method(&ProcessGroup::spans_hosts))
      .def_property_readonly("traffic", [](ProcessGroup& self) { return self.traffic().load(); })
      .def("is_idle", method(&ProcessGroup::is_idle))
      .def("next_sender", method(&ProcessGroup::next_sender))
      .def("destroy", method(&ProcessGroup::destroy));
  module.def("join_job", ProcessGroup::join_job);
  module.def("make_group", ProcessGroup::make);
  module.def("take_latest_work", [] { return std::exchange(latest_work(), nullptr); });
}

}  // namespace eagerly::python
