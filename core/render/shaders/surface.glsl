// Blinn-Phong under directional lights and a two-tone sky. Alpha carries the instance id.

#if defined VERTEX
uniform mat4 clip_from_world, shadow_from_world, world_from_mesh;
in vec3 in_position, in_normal, in_paint;
out vec3 position, normal, paint, shadow_position;

void main() {
    vec4 world = world_from_mesh * vec4(in_position, 1.0);
    position = world.xyz;
    normal = mat3(world_from_mesh) * in_normal;
    paint = in_paint;
#if SHADOWS
    // Stepping off the surface keeps it from shading itself.
    shadow_position = (shadow_from_world * vec4(position + 0.003 * normal, 1.0)).xyz * 0.5 + 0.5;
#endif
    gl_Position = clip_from_world * world;
}

#else
uniform vec3 eye, sky, ground, light_directions[LIGHTS], light_colors[LIGHTS];
uniform float shadow_blur;
// Tint and instance id; specular and shininess. Packed, because each uniform is a call from Python.
uniform vec4 finish[2];
uniform sampler2D albedo_map;
uniform sampler2DShadow shadow_map;
in vec3 position, normal, paint, shadow_position;
layout(location = 0) out vec4 color;
layout(location = 1) out float depth;

float lit_share() {
#if SHADOWS
    vec3 p = vec3(shadow_position.xy, min(shadow_position.z, 1.0) - 0.001);
    vec3 along = vec3(0.92, 0.38, 0.0) * shadow_blur, across = vec3(-along.y, along.x, 0.0);
    float share = 1.0;
    // The map's corners hold no caster, and looking up is slow on a software rasteriser.
    if (distance(p.xy, vec2(0.5)) < 0.5 + shadow_blur) {
        share = 0.25 * (textureLod(shadow_map, p + along, 0.0) + textureLod(shadow_map, p - along, 0.0)
            + textureLod(shadow_map, p + across, 0.0) + textureLod(shadow_map, p - across, 0.0));
    }
    return share;
#else
    return 1.0;
#endif
}

void main() {
    vec3 tint = finish[0].rgb;
    float instance_id = finish[0].a, specular = finish[1].x, shininess = finish[1].y;
    vec3 view = normalize(eye - position);
    vec3 n = normalize(gl_FrontFacing ? normal : -normal);
#if TEXTURED
    vec3 albedo = texture(albedo_map, paint.xy).rgb;
#else
    vec3 albedo = paint;
#endif
    vec3 diffuse = mix(ground, sky, 0.5 + 0.5 * n.z), highlight = vec3(0.0);
    for (int i = 0; i < LIGHTS; i++) {
        vec3 incoming = light_colors[i] * max(dot(n, light_directions[i]), 0.0) * (i == 0 ? lit_share() : 1.0);
        float facing = max(dot(n, normalize(light_directions[i] + view)), 0.0);
        diffuse += incoming;
        // Schlick's stand-in for pow(facing, shininess), which is slow on a software rasteriser.
        float lobe = facing / (0.5 * shininess * (1.0 - facing) + facing);
        highlight += incoming * lobe * lobe;
    }
    color = vec4(albedo * tint * diffuse + specular * highlight, instance_id / 255.0);
    depth = 1.0 / gl_FragCoord.w;
}
#endif
