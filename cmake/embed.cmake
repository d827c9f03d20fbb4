# Writes OUTPUT, which defines what src/nvrtc/embedded.hpp declares, from the HEADERS under INCLUDE.
set(names "")
set(texts "")
foreach(header IN LISTS HEADERS)
  file(READ "${INCLUDE}/${header}" text)
  string(APPEND names "\"${header}\",\n")
  string(APPEND texts "R\"embedded(${text})embedded\",\n")
endforeach()
string(SHA256 digest "${names}${texts}")
file(WRITE "${OUTPUT}" "#include \"nvrtc/embedded.hpp\"
namespace tegel::embedded {
const char* const names[] = {${names}};
const char* const texts[] = {${texts}};
constinit const std::span<const char* const> header_names = names;
constinit const std::span<const char* const> header_texts = texts;
const char* const digest = \"${digest}\";
}
")
