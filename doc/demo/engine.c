/* Evaluates its argument with Duktape, from Debian's duktape-dev. */
#include "/usr/share/duktape/duktape.c"

int main(int count, char **arguments) {
  if (count != 2) return 2;
  duk_context *context = duk_create_heap_default();
  int status = duk_peval_string(context, arguments[1]);
  puts(duk_safe_to_string(context, -1));
  duk_destroy_heap(context);
  return status;
}
