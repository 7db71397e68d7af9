// Depth alone, as the first light sees it.

#if defined VERTEX
uniform mat4 shadow_from_world, world_from_mesh;
in vec3 in_position;

void main() { gl_Position = shadow_from_world * world_from_mesh * vec4(in_position, 1.0); }

#else
void main() {}
#endif
