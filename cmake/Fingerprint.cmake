# Run as a script: writes to OUTPUT a function that returns a hash of the files listed in LIST.
file(STRINGS ${LIST} paths ENCODING UTF-8)
set(hashes "")
foreach(path IN LISTS paths)
  file(SHA1 ${path} hash)
  string(APPEND hashes ${hash})
endforeach()
string(SHA1 hash "${hashes}")
file(WRITE ${OUTPUT} "namespace wavecast {\nconst char* source_fingerprint() { return \"${hash}\"; }\n}\n")
