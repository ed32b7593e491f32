#include "eagerly/dispatch/shared_library.h"

#include <dlfcn.h>
#include <elf.h>

#include <cstring>
#include <filesystem>
#include <fstream>
#include <set>

#include "eagerly/dispatch/backends.h"

namespace eagerly {
namespace {

// The loader maps segments without looking at the file's length, and dies of SIGBUS in those that are cut off.
bool is_truncated(const std::filesystem::path& path) {
  std::ifstream file(path, std::ios::binary);
  const auto read = [&](auto& record, uint64_t offset) {
    return file.seekg(static_cast<std::streamoff>(offset))
        .read(reinterpret_cast<char*>(&record), sizeof(record))
        .good();
  };
  Elf64_Ehdr header{};
  if (!read(header, 0) || std::memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 || header.e_ident[EI_CLASS] != ELFCLASS64) {
    return false;  // the loader has words for these
  }
  const uint64_t length = std::filesystem::file_size(path);
  for (uint64_t i = 0; i < header.e_phnum; ++i) {
    Elf64_Phdr segment{};
    if (!read(segment, header.e_phoff + i * header.e_phentsize) || segment.p_offset + segment.p_filesz > length) {
      return true;
    }
  }
  return false;
}

}  // namespace

void* symbol_in_library(const std::string& path, const char* symbol) {
  // Without a slash, the loader would search its own folders instead.
  const std::filesystem::path file = std::filesystem::absolute(path);
  require(std::filesystem::is_regular_file(file), "cannot load {}: there is no such file", path);
  require(!is_truncated(file), "cannot load {}: the file is truncated", path);
  void* library = dlopen(file.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) fail(ErrorKind::kRuntime, "cannot load {}: {}", path, dlerror());
  return dlsym(library, symbol);
}

void load_plugin(const std::string& path) {
  static auto* const loaded = new std::set<const eg_plugin_info*>;
  const auto* plugin = static_cast<const eg_plugin_info*>(symbol_in_library(path, "eg_plugin"));
  require(plugin != nullptr && plugin->struct_size > offsetof(eg_plugin_info, init) && plugin->init != nullptr,
          "cannot load {}: it is no Eagerly plug-in, which would name its entry point with EG_PLUGIN", path);
  require(plugin->abi_version <= EG_ABI_VERSION,
          "cannot load {}: it is built for ABI version {}, but this Eagerly has version {}; upgrade Eagerly", path,
          plugin->abi_version, EG_ABI_VERSION);
  if (loaded->contains(plugin)) return;
  load_backend(plugin->init, path);
  loaded->insert(plugin);
}

}  // namespace eagerly
